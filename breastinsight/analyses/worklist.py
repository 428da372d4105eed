"""Which studies a reader sees, and in what order."""

from datetime import date
from uuid import UUID

from django.db.models import Q, QuerySet

from breastinsight.accounts.models import User
from breastinsight.reviews.models import Reading
from breastinsight.studies.models import Study
from breastinsight.studies.search import matching_studies

VIEWS = {
    "all": Q(),
    "mine": Q(),
    "unread": Q(read=False),
    "flagged": Q(flagged=True),
    "awaiting_pathology": Q(awaiting_pathology=True),
    "disagreement": Q(in_disagreement=True),
}
ORDERINGS = {
    "priority": ["priority", "created_at"],
    "received": ["created_at"],
    "-received": ["-created_at"],
    "date": ["date", "created_at"],
    "-date": ["-date", "-created_at"],
}


def worklist(
    user: User,
    *,
    view: str = "all",
    ordering: str = "priority",
    search: str = "",
    modality: str = "",
    standing: str = "",
    patient: UUID | None = None,
    date_from: date | None = None,
    date_to: date | None = None,
) -> QuerySet[Study]:
    mine = Reading.objects.filter(reader=user)
    studies = matching_studies(Study.objects.filter(VIEWS[view]), search)
    if view == "mine":
        studies = studies.filter(pk__in=mine.filter(involved=True).values("study"))
    wanted = {
        "modalities__contains": modality,
        "standing": standing,
        "patient": patient,
        "date__gte": date_from,
        "date__lte": date_to,
    }
    studies = studies.filter(**{lookup: value for lookup, value in wanted.items() if value})
    fields = ORDERINGS[ordering]
    if user.reads_first:
        # A row's place, or its matching a filter, would give the model's answer away.
        if ordering == "priority":
            fields = ["read", "created_at"]
        if standing:
            committed = mine.filter(committed=True).values("study")
            studies = studies.filter(Q(p_malignant=None) | Q(pk__in=committed))
    return studies.prefetch_related("patient").order_by(*fields)
