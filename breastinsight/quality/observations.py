"""Keeping a study's observations in step with its results and labels."""

from bisect import bisect_right
from collections.abc import Sequence

from django.db.models import Prefetch
from django.utils import timezone

from breastinsight.analyses.models import Analysis, Finding
from breastinsight.quality.models import AgeBand, Observation
from breastinsight.reviews.consensus import consensus
from breastinsight.reviews.models import READS, Evidence, Label
from breastinsight.reviews.selectors import overruled_labels
from breastinsight.studies.models import Study

Status = Analysis.Status

ANSWERED = (Status.ANALYSED, Status.REFUSED)
AGE_BANDS_START = (40, 50, 60, 70)


def observe(study: Study) -> None:
    """Call with the study locked, after any change to it. Phantoms are never observed."""
    if study.synthetic:
        return
    answers = Analysis.objects.filter(status__in=ANSWERED).select_related("model_version")
    findings = (
        study.findings.filter(analysis__status__in=ANSWERED)
        .select_related("image")
        .prefetch_related(
            Prefetch("analyses", answers.defer("heatmap", "prediction").order_by("created_at")),
            Prefetch("labels", Label.objects.filter(withdrawn_at=None)),
        )
    )
    Observation.objects.filter(study=study).delete()
    overruled = set(overruled_labels().filter(finding__study=study).values_list("pk", flat=True))
    Observation.objects.bulk_create(_observation(f, f.pk in overruled) for f in findings)


def _observation(finding: Finding, overruled: bool) -> Observation:
    labels = list(finding.labels.all())
    analysis = _judged(list(finding.analyses.all()), labels)
    age = finding.image.age
    observation = Observation(
        finding=finding,
        study_id=finding.study_id,
        day=timezone.localdate(analysis.finished_at),
        modality=analysis.modality,
        scanner=finding.image.scanner,
        age_band="" if age is None else AgeBand.values[bisect_right(AGE_BANDS_START, age)],
        answer=Observation.REFUSED,
        uncertain=False,
    )
    # "Analyse anyway" does not undo the refusal, nor does its score speak for the model.
    if analysis.status == Status.REFUSED or analysis.forced:
        return observation
    observation.version = str(analysis.model_version)
    observation.answer, observation.p_malignant = analysis.verdict, analysis.p_malignant
    observation.uncertain = analysis.needs_review
    if read := consensus([label for label in labels if label.evidence in READS]):
        observation.read, observation.read_evidence = read
    if not overruled and (truth := consensus(labels)) and truth.evidence != Evidence.INFORMED_READ:
        observation.truth, observation.truth_evidence = truth
    return observation


def _judged(analyses: Sequence[Analysis], labels: Sequence[Label]) -> Analysis:
    """The answer that stood at the first label: a later version may have trained on that label."""
    latest = analyses[-1]
    for analysis in analyses:
        same_question = analysis.modality == latest.modality and analysis.status == latest.status
        if labels and analysis.pk == labels[0].analysis_id and same_question:
            return analysis
    return latest
