from django.db import transaction

from breastinsight.analyses.findings import locked_finding
from breastinsight.analyses.models import Finding
from breastinsight.studies.models import Image, Study
from ml.imaging.isolation import isolated
from ml.imaging.series import arrange_series


def arrange(finding: Finding, *, to_key_slice: bool) -> Finding:
    """Put an MRI series' slices in order, and move its finding unless a reader placed it."""
    images = {image.path: image for image in finding.image.series.images.all()}
    arrangement = isolated(arrange_series, list(images))
    for phase, slices in enumerate(arrangement.phases):
        for position, (path, frame) in enumerate(slices):
            if frame == 0:
                images[path].phase, images[path].position = phase, position
    with transaction.atomic():
        finding = locked_finding(finding.pk)
        Image.objects.bulk_update(images.values(), ["phase", "position"], batch_size=200)
        # A label belongs to the slice that its reader saw.
        if to_key_slice and not finding.labels.filter(withdrawn_at=None).exists():
            finding.image, finding.frame = images[arrangement.key.path], arrangement.key.frame
            finding.save(update_fields=["image", "frame"])
        study = Study.objects.filter(pk=finding.study_id)
        study.filter(thumbnail__in=finding.image.series.images.values("pk")).update(
            thumbnail=finding.image_id
        )
    return finding
