"""Read single DICOM attributes tolerantly: a malformed one counts as absent."""

import math
import re
from datetime import date
from typing import Any

from pydicom import Dataset
from pydicom.multival import MultiValue

LONGEST_TEXT = 255


def values(dataset: Dataset, keyword: str) -> list[Any]:
    try:
        value = dataset.get(keyword)
    except Exception:  # pydicom parses a value on first use, and fails in many ways.
        return []
    if isinstance(value, MultiValue | list):
        return list(value)
    return [] if value is None or value == "" else [value]


def items(dataset: Dataset, keyword: str) -> list[Dataset]:
    try:
        return [item for item in dataset.get(keyword) or () if isinstance(item, Dataset)]
    except Exception:
        return []


def text(dataset: Dataset, keyword: str) -> str:
    joined = " ".join(str(value) for value in values(dataset, keyword))
    return re.sub(r"[\x00-\x1f\ud800-\udfff]", "", joined).strip()[:LONGEST_TEXT]


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    try:
        found = [float(value) for value in values(dataset, keyword)]
    except (TypeError, ValueError):
        return []
    return found if all(map(math.isfinite, found)) else []


def number(dataset: Dataset, keyword: str) -> float | None:
    return next(iter(numbers(dataset, keyword)), None)


def day(dataset: Dataset, keyword: str) -> date | None:
    """Old files put dots or dashes between year, month and day."""
    try:
        return date.fromisoformat(re.sub(r"[./-]", "", text(dataset, keyword))[:8])
    except ValueError:
        return None


def for_frame(dataset: Dataset, group: str, index: int = 0) -> Dataset:
    """Where one frame's attributes are: in an enhanced image's functional groups, or at the top."""
    own = dataset.get("PerFrameFunctionalGroupsSequence") or ()
    holders = [own[index]] if index < len(own) else []
    for holder in holders + items(dataset, "SharedFunctionalGroupsSequence"):
        if found := items(holder, group):
            return found[0]
    return dataset
