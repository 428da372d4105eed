"""Finding studies by the beginnings of words, in any letter case and with or without accents."""

import re
import unicodedata

from django.db.models import Exists, OuterRef, QuerySet

from breastinsight.studies.models import Image, Patient, SearchTerm, Study

MAX_WORDS = 8
# A word with more matches than this is quicker to test row by row than to list.
COMMON = 2000


def words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", plain)


def terms_of(study: Study, *texts: str) -> list[SearchTerm]:
    """Besides by its words, "MRN-0042" is found by "mrn0042" and by "42"."""
    terms = set()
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
    counts = [terms.values("pk")[:COMMON].count() for terms in hits]
    if min(counts) < COMMON:
        rarest = hits.pop(counts.index(min(counts)))
        rows = rows.filter(pk__in=rarest.values(owner))
    return rows.filter(*(Exists(terms.filter(**{owner: OuterRef("pk")})) for terms in hits))
