"""Running the gate. Only the training worker imports this: it needs torch."""

from collections.abc import Callable, Iterator

from django.utils import timezone

from breastinsight.audit.services import record
from breastinsight.registry.failures import explain
from breastinsight.registry.labelled_set import labelled_set
from breastinsight.registry.models import Gate, ModelVersion
from breastinsight.registry.selectors import active_versions
from breastinsight.registry.training_cache import cached_cases
from ml.evaluation.comparison import Answer, Comparison, compare
from ml.evaluation.scoring import score_cases
from ml.models.bundle import Bundle
from ml.training.manifest import Case

# Takes how many analyses are done, and of how many.
OnProgress = Callable[[int, int], None]


def run_gate(gate: Gate, on_progress: OnProgress = lambda done, total: None) -> None:
    gate.against = active_versions()[gate.version.task]
    try:
        comparison = _compare(gate.against, gate.version, on_progress)
    except Exception as error:
        gate.state, gate.comparison, gate.problem = Gate.State.FAILED, None, explain(error)
    else:
        gate.state, gate.comparison, gate.problem = Gate.State.READY, comparison.model_dump(), ""
        record(None, "model.compared", gate.version, verdict=comparison.verdict)
    gate.compared_at = timezone.now()
    gate.save()


def _compare(active: ModelVersion, candidate: ModelVersion, on_progress: OnProgress) -> Comparison:
    labelled = labelled_set(active.task)
    cases = list(cached_cases(labelled.validation).values())

    def counted(before: int) -> Iterator[Case]:
        for done, case in enumerate(cases, before):
            on_progress(done, 2 * len(cases))
            yield case

    def answers(version: ModelVersion, before: int) -> list[Answer]:
        predictions = score_cases(Bundle.load(version.path), counted(before))
        return [Answer(prediction.p_malignant, prediction.verdict) for prediction in predictions]

    return compare(cases, answers(active, 0), answers(candidate, len(cases)), labelled.task)
