"""De-identified copies of labelled images. Training, refitting and the gate read nothing else."""

import logging
import os
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.core.files.storage import default_storage
from django.utils import timezone

from breastinsight.registry.labelled_set import CaseRef, LabelledCase
from breastinsight.registry.models import UnreadablePicture
from breastinsight.registry.patient_keys import site_secret
from ml.imaging.deidentify import deidentify
from ml.imaging.isolation import isolated
from ml.imaging.scan import UnreadableFile
from ml.training.manifest import Case

logger = logging.getLogger(__name__)

# A decoder may only have been short of time or memory.
RETRY_AFTER = timedelta(days=1)


def cached_cases(labelled: Iterable[LabelledCase]) -> dict[CaseRef, Case]:
    """Make the copies that are missing. A file that cannot be read costs only its own case."""
    secret, cases = site_secret(), {}
    for case in labelled:
        path = settings.DATA_DIR / case.file if case.imported else _folder() / case.ref.picture
        try:
            if not case.imported and not path.exists():
                copy_deidentified(Path(default_storage.path(case.file)), path, secret)
        except UnreadableFile as error:
            logger.warning("Finding %s is left out of the labelled set: %s", case.ref.case, error)
            later = {"retry_at": timezone.now() + RETRY_AFTER}
            UnreadablePicture.objects.update_or_create(picture=case.ref.picture, defaults=later)
            continue
        cases[case.ref] = Case(
            path=path,
            label=case.ref.label,
            patient=case.patient_key,
            roi=case.roi,
            masks=(settings.DATA_DIR / case.mask,) if case.mask else (),
            frame=case.frame,
            origin=f"Case {case.ref.case}",
        )
    return cases


def copy_deidentified(source: Path, target: Path, secret: bytes) -> None:
    """The target appears whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=settings.SCRATCH_DIR) as scratch:
        draft = Path(scratch) / "copy"
        isolated(deidentify, source, draft, secret)
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(target)


def keep_only(labelled: Iterable[LabelledCase]) -> None:
    """Delete the copies of cases that have left the set, such as an excluded patient's."""
    wanted = {case.ref.picture for case in labelled}
    for copy in _folder().glob("*"):
        if copy.name not in wanted:
            copy.unlink(missing_ok=True)


def _folder() -> Path:
    return settings.DATA_DIR / "training-cache"
