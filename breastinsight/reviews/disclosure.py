"""Who may see the model's answer, and who has.

Whatever sends a study's score, verdict, heat map or priority to a user goes through `disclose`.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from django.db.models import QuerySet
from django.utils import timezone
from rest_framework.exceptions import PermissionDenied

from breastinsight.accounts.models import User
from breastinsight.reviews.models import Reading
from breastinsight.studies.models import Study

WITHHELD = "withheld"


def disclose(user: User, studies: Sequence[Study]) -> None:
    """Blank, in these objects, what this user may not see yet; and note what they now have seen."""
    mine = Reading.objects.filter(reader=user, study__in=studies)
    readings = {reading.study_id: reading for reading in mine}
    first_looks = []
    for study in studies:
        reading = readings.get(study.pk) or Reading()
        study.read_by_me = reading.labelled or reading.signed_at is not None
        study.withheld = user.reads_first and not reading.committed
        scored = study.p_malignant is not None
        if study.withheld and scored:
            study.standing, study.p_malignant = WITHHELD, None
            study.why = "The model's answer is withheld until you have read this study."
        # A pending result may land while this response is being written.
        elif not study.withheld and not reading.answer_shown and (scored or study.pending_count):
            first_looks.append(Reading(reader=user, study=study, answer_shown=True))
    Reading.objects.bulk_create(
        first_looks,
        update_conflicts=True,
        unique_fields=["reader", "study"],
        update_fields=["answer_shown"],
    )


def disclose_export(user: User, studies: QuerySet[Study]) -> Iterator[Study]:
    """For any number of studies: one timestamp stands for a note on each."""
    if not user.reads_first:
        User.objects.filter(pk=user.pk).update(answers_exported_at=timezone.now())
    rows = studies.filter(created_at__lte=timezone.now()).iterator(chunk_size=2000)
    while batch := list(islice(rows, 2000)):
        if user.reads_first:
            disclose(user, batch)
        yield from batch


def require_disclosed(user: User, study: Study) -> None:
    disclose(user, [study])
    if study.withheld:
        raise PermissionDenied(
            "Read-first mode withholds this until you have stated your own read."
        )


def has_seen_answer(user: User, study: Study) -> bool:
    exported = user.answers_exported_at is not None and study.created_at <= user.answers_exported_at
    return exported or study.readings.filter(reader=user, answer_shown=True).exists()
