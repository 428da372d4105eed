"""From sampled class probabilities to an uncertainty and a verdict."""

import numpy as np
from scipy.special import entr

from ml.inference.prediction import Uncertainty, Verdict
from ml.models.description import Thresholds
from ml.models.tasks import Task

# A log ratio, for one view. Chosen on held-out ultrasound; `make bench` counts how often the
# verdict is that of all ten views.
SETTLED_MARGIN = 0.87


def entropy(samples: np.ndarray) -> np.ndarray:
    """Of the mean of (..., samples, classes)."""
    return entr(samples.mean(-2)).sum(-1)


def mutual_information(samples: np.ndarray) -> np.ndarray:
    return np.maximum(entropy(samples) - entr(samples).sum(-1).mean(-1), 0)


def p_malignant(probabilities: np.ndarray, task: Task) -> np.ndarray:
    return probabilities[..., task.malignant_columns].sum(-1)


def judge(samples: np.ndarray, task: Task, thresholds: Thresholds) -> tuple[Verdict, Uncertainty]:
    """Takes (samples, classes)."""
    sampled = p_malignant(samples, task)
    p = sampled.mean()
    reasons = []
    if entropy(samples) > thresholds.entropy:
        reasons.append("The model is torn between classes.")
    if mutual_information(samples) > thresholds.mutual_information:
        reasons.append("The answer changes between views and dropout samples.")
    low, high = np.percentile(sampled, (5, 95))
    uncertainty = Uncertainty(
        entropy=float(entropy(samples)),
        mutual_information=float(mutual_information(samples)),
        interval=(min(low, p), max(high, p)),
        needs_review=bool(reasons),
        reasons=reasons,
    )
    if p >= thresholds.suspicious:
        return Verdict.SUSPICIOUS, uncertainty
    if p < thresholds.low_suspicion and not reasons:
        return Verdict.LOW_SUSPICION, uncertainty
    return Verdict.INDETERMINATE, uncertainty


def is_settled(samples: np.ndarray, views: int, task: Task, thresholds: Thresholds) -> bool:
    """Whether every measure is so far from its threshold that more views would not cross it."""
    margin = SETTLED_MARGIN / np.sqrt(views)
    p = p_malignant(samples.mean(0), task)

    def apart(value: np.ndarray, threshold: float, log_ratio: float) -> bool:
        return not threshold / np.exp(log_ratio) <= value <= threshold * np.exp(log_ratio)

    return (
        all(
            apart(p / (1 - p), limit / (1 - limit), margin)
            for limit in (thresholds.low_suspicion, thresholds.suspicious)
        )
        and apart(mutual_information(samples), thresholds.mutual_information, margin)
        and apart(entropy(samples), thresholds.entropy, margin / 3)  # it moves much less
    )
