from django.apps import AppConfig
from django.conf import settings


class BreastInsightConfig(AppConfig):
    name = "breastinsight"

    def ready(self) -> None:
        # Standalone commands have no broker, and should not pay for importing Celery.
        if hasattr(settings, "CELERY_BROKER_URL"):
            import breastinsight.celery  # noqa: F401
