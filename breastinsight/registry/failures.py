"""What the console may say about an error in training or at the gate."""

import logging

from federation.coordinator.errors import LinkUnavailable
from federation.runs import RunFailed
from ml.models.backbones import BackboneUnavailable
from ml.models.bundle import BundleError
from ml.training.manifest import ManifestError

logger = logging.getLogger(__name__)

WRITTEN_FOR_USERS = (BackboneUnavailable, BundleError, LinkUnavailable, ManifestError, RunFailed)


def explain(error: Exception) -> str:
    """Any other error's text could hold anything, so it goes to the log alone."""
    if isinstance(error, WRITTEN_FOR_USERS):
        return str(error)
    logger.error("The training worker met an unexpected error", exc_info=error)
    return f"An unexpected {type(error).__name__} ended it. The server's log has the details."
