"""Reads of the model registry."""

from collections.abc import Iterator

from breastinsight.registry.models import Activation, ModelVersion


def active_versions() -> dict[str, ModelVersion]:
    """The version that answers now, by task. Workers ask before every job."""
    active = ModelVersion.objects.filter(state=ModelVersion.State.ACTIVE)
    return {version.task: version for version in active}


def rollback_target(version: ModelVersion) -> ModelVersion | None:
    """What the version replaced. Rollbacks are passed over, so each one goes further back."""
    arrival = version.activations.exclude(kind=Activation.Kind.ROLLBACK).first()
    return arrival.replaced if arrival else None


def lineage(version: ModelVersion) -> Iterator[ModelVersion]:
    """The version, its parent, and so on back to a shipped one."""
    ancestor: ModelVersion | None = version
    while ancestor:
        yield ancestor
        ancestor = ancestor.parent


def shareable_ancestor(version: ModelVersion) -> ModelVersion:
    """The nearest version whose adapters may leave this site.

    Those of a version trained alone are this one site's update, with no mask on it.
    """
    shareable = (ModelVersion.Origin.SHIPPED, ModelVersion.Origin.FEDERATED)
    return next(ancestor for ancestor in lineage(version) if ancestor.origin in shareable)
