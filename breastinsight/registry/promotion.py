"""People's decisions about versions: promote, roll back, discard, compare again."""

from enum import StrEnum

from django.db import transaction
from rest_framework.exceptions import ValidationError

from breastinsight.accounts.models import User
from breastinsight.api import Conflict
from breastinsight.audit.services import record
from breastinsight.registry.models import Activation, Gate, ModelVersion
from breastinsight.registry.selectors import rollback_target
from breastinsight.registry.versions import activate
from ml.evaluation.comparison import Standing
from ml.models.bundle import Bundle, BundleError


class Promotion(StrEnum):
    ALLOWED = "allowed"
    NEEDS_REASON = "needs_reason"
    BLOCKED = "blocked"


def promotion_of(version: ModelVersion) -> tuple[Promotion, str]:
    """Whether the version may be promoted now, and why."""
    gate = getattr(version, "gate", None)
    if version.state == ModelVersion.State.ACTIVE:
        return Promotion.BLOCKED, "This is the active version."
    if gate and gate.state == Gate.State.PENDING:
        return Promotion.BLOCKED, "The gate has not finished comparing it with the active version."
    if gate is None or gate.comparison is None or gate.stale:
        return Promotion.BLOCKED, "It must first be compared with the version that is active now."
    match gate.comparison["verdict"]:
        case Standing.WORSE:
            return Promotion.BLOCKED, "It was shown to be worse than the active version."
        case Standing.INCONCLUSIVE:
            return Promotion.NEEDS_REASON, "The gate could not decide, so promotion takes a reason."
    return Promotion.ALLOWED, "It passed the gate."


@transaction.atomic
def promote(version: ModelVersion, by: User, reason: str = "") -> ModelVersion:
    version = _locked(version)
    promotion, why = promotion_of(version)
    if promotion is Promotion.BLOCKED:
        raise Conflict(why)
    if promotion is Promotion.NEEDS_REASON and not reason:
        raise ValidationError({"reason": [why]})
    _check_intact(version)
    activate(version, Activation.Kind.PROMOTION, by, reason)
    return version


@transaction.atomic
def roll_back(version: ModelVersion, by: User) -> ModelVersion:
    """Takes the version to leave, so that a double click cannot go back two steps."""
    version = _locked(version)
    if version.state != ModelVersion.State.ACTIVE:
        raise Conflict("Only the active version can be rolled back.")
    target = rollback_target(version)
    if target is None:
        raise Conflict("No version was active before this one.")
    _check_intact(target)
    activate(target, Activation.Kind.ROLLBACK, by)
    return target


@transaction.atomic
def discard(version: ModelVersion, by: User) -> ModelVersion:
    version = _locked(version)
    if version.state != ModelVersion.State.CANDIDATE:
        raise Conflict("Only a candidate can be discarded.")
    version.state = ModelVersion.State.DISCARDED
    version.save(update_fields=["state"])
    record(by, "model.discarded", version)
    return version


@transaction.atomic
def compare_again(version: ModelVersion, by: User) -> ModelVersion:
    """The federation service sees the pending gate, and wakes the training worker."""
    version = _locked(version)
    if version.state == ModelVersion.State.ACTIVE:
        raise Conflict("This is the active version.")
    pending = {"state": Gate.State.PENDING, "against": None, "comparison": None, "problem": ""}
    Gate.objects.update_or_create(version=version, defaults=pending)
    record(by, "model.comparison_requested", version)
    return version


def _locked(version: ModelVersion) -> ModelVersion:
    """Decisions about one task's versions queue behind its first version's row."""
    ModelVersion.objects.select_for_update().get(task=version.task, number=1)
    return ModelVersion.objects.get(pk=version.pk)


def _check_intact(version: ModelVersion) -> None:
    try:
        intact = Bundle.load(version.path).identity == version.identity
    except BundleError:
        intact = False
    if not intact:
        raise Conflict(
            f"The files of {version} are missing or changed. Restore them from a backup."
        )
