"""What the commands that work on models and manifests have in common."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError


class ModelCommand(BaseCommand):
    """Shows a problem with the user's files as one line, and not as a traceback."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> Any:
        from ml.models.backbones import BackboneUnavailable
        from ml.models.bundle import BundleError
        from ml.training.manifest import ManifestError

        try:
            return super().execute(*args, **options)
        except (BackboneUnavailable, BundleError, ManifestError, OSError) as error:
            raise CommandError(error) from error
