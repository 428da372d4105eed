"""The shares that describe quality, each defined once, and counting them in the database."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet

from breastinsight.quality.models import Observation
from breastinsight.reviews.models import Evidence, FindingClass
from ml.evaluation.metrics import wilson
from ml.inference.prediction import Verdict

SCORED = Q(p_malignant__isnull=False)
SUSPICIOUS = Q(answer=Verdict.SUSPICIOUS)
LOW = Q(answer=Verdict.LOW_SUSPICION)
CANCER = Q(truth=FindingClass.MALIGNANT)


class Share(NamedTuple):
    """Of the observations that match `among`, those that also match `happened`."""

    happened: Q
    among: Q


def _agreement(reference: str, evidence: Evidence) -> Share:
    """An indeterminate result takes no side, so it neither agrees nor disagrees."""
    malignant = Q(**{reference: FindingClass.MALIGNANT})
    among = Q(**{f"{reference}_evidence": evidence}) & (SUSPICIOUS | LOW)
    return Share((SUSPICIOUS & malignant) | (LOW & ~malignant), among)


SHARES = {
    "refused": Share(~SCORED, Q()),
    "uncertain": Share(Q(uncertain=True), SCORED),
    "suspicious": Share(SUSPICIOUS, SCORED),
    "indeterminate": Share(Q(answer=Verdict.INDETERMINATE), SCORED),
    "sensitivity": Share(SUSPICIOUS, CANCER),
    "missed": Share(LOW, CANCER),
    # As in the model card and the gate: normal images would flatter it.
    "specificity": Share(~SUSPICIOUS, Q(truth=FindingClass.BENIGN)),
    "pathology_agreement": _agreement("truth", Evidence.PATHOLOGY),
    "blind_agreement": _agreement("read", Evidence.BLIND_READ),
    "informed_agreement": _agreement("read", Evidence.INFORMED_READ),
}


class Rate(NamedTuple):
    events: int
    total: int

    @property
    def value(self) -> float | None:
        return self.events / self.total if self.total else None

    @property
    def low(self) -> float:
        return round(wilson(self.events, self.total)[0], 6)

    @property
    def high(self) -> float:
        return round(wilson(self.events, self.total)[1], 6)


class Tally(Counter[str]):
    """Every share's two counts, for some observations."""

    def rate(self, name: str) -> Rate:
        return Rate(self[f"{name}_events"], self[f"{name}_total"])

    @property
    def rates(self) -> dict[str, Rate]:
        return {name: self.rate(name) for name in SHARES}


def tallies(observations: QuerySet[Observation], *by: str) -> Iterator[tuple[tuple, Tally]]:
    """One query: a tally for each combination of the fields `by`."""
    counts = {}
    for name, share in SHARES.items():
        counts[f"{name}_events"] = Count("pk", filter=share.among & share.happened)
        counts[f"{name}_total"] = Count("pk", filter=share.among or None)
    for row in observations.values(*by).annotate(**counts).order_by():
        yield tuple(row.pop(field) for field in by), Tally(row)


def merged(keyed: Iterable[tuple[Any, Tally]]) -> dict[Any, Tally]:
    """Adds up the tallies that share a key."""
    sums: dict[Any, Tally] = {}
    for key, tally in keyed:
        sums.setdefault(key, Tally()).update(tally)
    return sums
