"""Single figures and their intervals."""

from collections.abc import Callable, Hashable, Iterator, Sequence

import numpy as np
import scipy  # loads scipy.stats on first use, which spares the web process a second at start
from numpy.typing import ArrayLike

from ml.models.tasks import Task


def auc(positive: ArrayLike, scores: ArrayLike) -> float | None:
    """The area under the ROC curve, or None with only one class.

    By ranks, as a bootstrap calls this thousands of times and scikit-learn's checks dominate.
    """
    is_positive = np.asarray(positive, bool)
    positives, negatives = int(is_positive.sum()), int((~is_positive).sum())
    if not positives or not negatives:
        return None
    rank_sum = scipy.stats.rankdata(scores)[is_positive].sum()
    return float((rank_sum - positives * (positives + 1) / 2) / (positives * negatives))


def lesion_auc(labels: ArrayLike, p_malignant: ArrayLike, task: Task) -> float | None:
    """Malignant against benign. Normal images are left out, as they would flatter the figure."""
    names = np.asarray(labels)
    lesion = names != "normal"
    return auc(np.isin(names[lesion], task.malignant), np.asarray(p_malignant)[lesion])


def calibration_error(positive: ArrayLike, probabilities: ArrayLike, bins: int = 10) -> float:
    """The mean gap between stated and observed rates, over bins of equal width."""
    stated = np.asarray(probabilities, float)
    which = np.minimum((stated * bins).astype(int), bins - 1)
    gaps = np.bincount(which, weights=np.asarray(positive, float) - stated)
    return float(np.abs(gaps).sum() / len(stated))


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson interval of a proportion."""
    if not trials:
        return 0.0, 1.0
    z2 = 1.959964**2
    centre = (successes + z2 / 2) / (trials + z2)
    half = (z2 * successes * (trials - successes) / trials + z2**2 / 4) ** 0.5 / (trials + z2)
    return max(0.0, float(centre - half)), min(1.0, float(centre + half))


def patient_resamples(
    patients: Sequence[Hashable], resamples: int = 1000, seed: int = 0
) -> Iterator[np.ndarray]:
    """Row indices, drawn with replacement a whole patient at a time."""
    rows: dict[Hashable, list[int]] = {}
    for index, patient in enumerate(patients):
        rows.setdefault(patient, []).append(index)
    groups = [np.array(indices) for indices in rows.values()]
    rng = np.random.default_rng(seed)
    for _ in range(resamples):
        yield np.concatenate([groups[i] for i in rng.integers(len(groups), size=len(groups))])


def patient_bootstrap(
    statistic: Callable[[np.ndarray], float | None],
    patients: Sequence[Hashable],
    resamples: int = 1000,
    seed: int = 0,
) -> tuple[float, float] | None:
    """The 95% interval of a statistic of row indices, or None if it is mostly undefined."""
    values = [statistic(rows) for rows in patient_resamples(patients, resamples, seed)]
    defined = [value for value in values if value is not None]
    if len(defined) < resamples / 2:
        return None
    low, high = np.percentile(defined, (2.5, 97.5))
    return float(low), float(high)
