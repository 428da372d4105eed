"""The worklist as a spreadsheet."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from django.utils import timezone

from breastinsight.studies.models import Study

MARKS = ("read", "signed", "flagged", "awaiting_pathology", "in_disagreement", "synthetic")


def _yes_or_no(mark: str, study: Study) -> str:
    return "yes" if getattr(study, mark) else "no"


COLUMNS: dict[str, Callable[[Study], object]] = {
    "study": lambda study: study.pk,
    "patient_id": lambda study: study.patient.identifier,
    "patient_name": lambda study: study.patient.name,
    "accession": lambda study: study.accession,
    "title": lambda study: study.title,
    "date": lambda study: study.date,
    "received": lambda study: timezone.localtime(study.created_at).isoformat(timespec="seconds"),
    "modalities": lambda study: study.modalities,
    "standing": lambda study: study.standing,
    "p_malignant": lambda study: "" if study.p_malignant is None else f"{study.p_malignant:.3f}",
    "why": lambda study: study.why,
    "images": lambda study: study.image_count,
    "not_analysed": lambda study: study.not_analysed_count,
    **{mark: partial(_yes_or_no, mark) for mark in MARKS},
}


def csv_lines(studies: Iterable[Study]) -> Iterator[str]:
    """Excel needs the byte-order mark to read names as UTF-8."""
    yield "\ufeff" + _line(COLUMNS)
    for study in studies:
        yield _line(cell(study) for cell in COLUMNS.values())


def _line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, cells))
    return line.getvalue()


def _inert(cell: object) -> str:
    """A spreadsheet would run a name such as "=cmd" as a formula."""
    text = str(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
