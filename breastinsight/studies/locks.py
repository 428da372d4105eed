"""Locks that last until the transaction ends. SQLite has one writer, so there they do nothing."""

from uuid import UUID

from django.db import connection
from django.shortcuts import get_object_or_404

from breastinsight.studies.models import Study

FILING_LOCK = 1


def lock_study(study_id: UUID) -> Study:
    """Whatever changes a study's findings, labels or summary takes this first."""
    return get_object_or_404(Study.objects.select_for_update(), pk=study_id)


def lock_filing() -> None:
    """Files of one new patient arrive in parallel, and there is no row to lock yet."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [FILING_LOCK])
