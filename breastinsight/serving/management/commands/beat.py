import os
from typing import Any

from django.core.management import BaseCommand

from breastinsight.celery import app


class Command(BaseCommand):
    help = "Run the scheduler; a site needs exactly one. `serve` starts this."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        os.environ["CELERY_SKIP_CHECKS"] = "1"
        app.start(["--quiet", "beat"])
