import json

from django.db.models import Model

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
