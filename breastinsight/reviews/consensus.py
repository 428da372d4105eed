"""What the labels on one finding come to. Each function takes the live ones, oldest first."""

from collections.abc import Sequence
from typing import NamedTuple

from breastinsight.reviews.models import Evidence, Label


class Consensus(NamedTuple):
    value: str
    evidence: str


def consensus(labels: Sequence[Label]) -> Consensus | None:
    """Pathology outranks follow-up, which outranks reads. None if the best evidence is split."""
    for evidence in (Evidence.PATHOLOGY, Evidence.FOLLOW_UP):
        if outcomes := [label for label in labels if label.evidence == evidence]:
            return _of_outcomes(outcomes, labels)
    return _of_reads(labels)


def in_disagreement(labels: Sequence[Label]) -> bool:
    return bool(labels) and consensus(labels) is None


def _of_outcomes(outcomes: list[Label], labels: Sequence[Label]) -> Consensus | None:
    evidence, values = outcomes[0].evidence, _last_words(outcomes)
    if len(values) == 1:
        return Consensus(values.pop(), evidence)
    rulings = [label for label in labels[labels.index(outcomes[-1]) :] if label.adjudicates]
    if not rulings:
        return None
    ruling = rulings[-1]
    return Consensus(ruling.value, evidence if ruling.value in values else ruling.evidence)


def _of_reads(reads: Sequence[Label]) -> Consensus | None:
    last_ruling = max((i for i, read in enumerate(reads) if read.adjudicates), default=0)
    reads = reads[last_ruling:]
    values = _last_words(reads)
    if len(values) != 1:
        return None
    value = values.pop()
    blind = any(read.value == value and read.evidence == Evidence.BLIND_READ for read in reads)
    return Consensus(value, Evidence.BLIND_READ if blind else Evidence.INFORMED_READ)


def _last_words(labels: Sequence[Label]) -> set[str]:
    """An author's later label replaces their earlier one, and nobody else's."""
    return set({label.author_id: label.value for label in labels}.values())
