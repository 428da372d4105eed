"""Finding studies by the beginnings of words, in any letter case and with or without accents."""

import re
import unicodedata

from django.db.models import Exists, OuterRef, QuerySet

from breastinsight.studies.models import Image, Patient, SearchTerm, Study

MAX_WORDS = 8
# At 100,000 studies, the two ways of `having` take about as long for this many matches.
COMMON = 2000


def words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", plain)


def terms_of(study: Study, *texts: str) -> list[SearchTerm]:
    """Besides by its words, "MRN-0042" is found by "mrn0042" and by "42"."""
    terms: set[str] = set()
    for parts in map(words, texts):
        for term in (*parts, "".join(parts)):
            terms.update((term, term.lstrip("0")))
    return [SearchTerm(study=study, term=term.encode()) for term in terms if term]


def index(study: Study, *texts: str) -> None:
    SearchTerm.objects.bulk_create(terms_of(study, *texts), ignore_conflicts=True)


def reindex(study: Study) -> None:
    study.search_terms.all().delete()
    names = Image.objects.filter(series__study=study, uid="").values_list("name", flat=True)
    patient = study.patient
    index(study, patient.identifier, patient.name, study.accession, study.description, *names)


def matching_studies(studies: QuerySet[Study], text: str) -> QuerySet[Study]:
    return _matching(studies, text, "study")


def matching_patients(patients: QuerySet[Patient], text: str) -> QuerySet[Patient]:
    return _matching(patients, text, "study__patient")


def _matching(rows: QuerySet, text: str, owner: str) -> QuerySet:
    prefixes = [word.encode() for word in words(text)[:MAX_WORDS]]
    if not prefixes:
        return rows.none() if text.strip() else rows
    hits = [SearchTerm.objects.filter(term__gte=p, term__lt=p + b"\xff") for p in prefixes]
    return having(rows, hits, owner)


def having(rows: QuerySet, relations: list[QuerySet], owner: str) -> QuerySet:
    """The rows that are the `owner` of something in each relation, quickly for a first page.

    A rare relation is listed, and its rows sorted. A common one is tested on the rows in their
    order, which soon fills a page. SQLite cannot tell which case it has.
    """
    common = [related[COMMON - 1 :].exists() for related in relations]
    if not all(common):
        rare = relations.pop(common.index(False))
        rows = rows.filter(pk__in=rare.values(owner))
    return rows.filter(
        *(Exists(related.filter(**{owner: OuterRef("pk")})) for related in relations)
    )
