import json
from datetime import timedelta

from django.db.models import Model
from django.utils import timezone

from breastinsight.accounts.models import User
from breastinsight.audit.models import Event


def record(actor: User | None, action: str, subject: Model | None = None, **detail: object) -> None:
    """Append to the trail. An action reads "study.viewed"; the system itself has no actor.

    Auditors have no access to patients, so `detail` must hold no identifier or free-text note.
    """
    Event.objects.create(
        actor=actor,
        action=action,
        subject_type=type(subject).__name__.lower() if subject else "",
        subject_id=str(subject.pk) if subject else "",
        detail=json.loads(json.dumps(detail, default=str)),
    )


def record_view(actor: User, action: str, subject: Model | None = None) -> None:
    """Record a look once in five minutes: pages poll, and a cine asks for every frame."""
    recent = Event.objects.filter(
        subject_id=str(subject.pk) if subject else "",
        at__gt=timezone.now() - timedelta(minutes=5),
        actor=actor,
        action=action,
    )
    if not recent.exists():
        record(actor, action, subject)
