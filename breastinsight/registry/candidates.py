"""Making new versions at this site. Only the training worker imports this: it needs torch."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db import transaction

from breastinsight.audit.services import record
from breastinsight.registry.labelled_set import CaseRef, labelled_set
from breastinsight.registry.models import CaseUse, Gate, ModelVersion, SeenPicture, Split
from breastinsight.registry.training_cache import cached_cases
from breastinsight.registry.versions import next_number, register
from ml.models.bundle import Arrays, Bundle
from ml.training.manifest import TooFewCases
from ml.training.refit import recalibrate, refit


@dataclass(frozen=True)
class Draft:
    """A fitted bundle that is not a version yet. Fitting is slow, so no transaction spans it."""

    bundle: Bundle
    parent: ModelVersion
    fit_note: str
    trained_on: Collection[CaseRef] = ()
    calibrated_on: Collection[CaseRef] = ()


def with_new_adapters(parent: ModelVersion, adapters: Arrays, cases: list[CaseRef]) -> Draft:
    bundle = Bundle.load(parent.path).with_adapters(adapters)
    calibration = cached_cases(labelled_set(parent.task).calibration)
    try:
        bundle = refit(bundle, list(calibration.values()))
    except TooFewCases as error:
        note = (
            f"It keeps the forest, calibration and thresholds of {parent}, "
            f"as this site has too few calibration cases. {error}"
        )
        return Draft(bundle, parent, note, cases)
    note = f"Forest, calibration and thresholds were refitted on {len(calibration)} local cases."
    return Draft(bundle, parent, note, cases, calibration)


def recalibrated(parent: ModelVersion) -> Draft:
    """Raises TooFewCases."""
    calibration = cached_cases(labelled_set(parent.task).calibration)
    bundle = recalibrate(Bundle.load(parent.path), list(calibration.values()))
    note = f"Calibration and thresholds were refitted on {len(calibration)} local cases."
    return Draft(bundle, parent, note, calibrated_on=calibration)


@transaction.atomic
def add_candidate(draft: Draft, origin: str) -> ModelVersion:
    """It supersedes a waiting candidate of the same origin, and waits for the gate."""
    task = draft.parent.task
    waiting = ModelVersion.objects.filter(task=task, state=ModelVersion.State.CANDIDATE)
    waiting.filter(origin=origin).update(state=ModelVersion.State.DISCARDED)
    bundle = draft.bundle.described(version=f"site.{next_number(task)}", results=())
    version = register(bundle, origin, draft.parent, draft.fit_note)
    version.training_cases = _note_uses(version, Split.TRAINING, draft.trained_on)
    version.calibration_cases = _note_uses(version, Split.CALIBRATION, draft.calibrated_on)
    version.save()
    Gate.objects.create(version=version)
    record(None, "model.created", version, identity=version.identity, origin=origin)
    return version


def _note_uses(version: ModelVersion, use: Split, cases: Collection[CaseRef]) -> int:
    uses = [CaseUse(version=version, use=use, case=ref.case, label=ref.label) for ref in cases]
    seen = [SeenPicture(task=version.task, use=use, picture=ref.picture) for ref in cases]
    CaseUse.objects.bulk_create(uses)
    SeenPicture.objects.bulk_create(seen, ignore_conflicts=True)
    return len(cases)
