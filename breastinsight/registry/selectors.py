"""Reads of the model registry."""

from breastinsight.registry.models import ModelVersion


def active_versions() -> dict[str, ModelVersion]:
    """The version that answers now, by task. Workers ask before every job."""
    active = ModelVersion.objects.filter(state=ModelVersion.State.ACTIVE)
    return {version.task: version for version in active}
