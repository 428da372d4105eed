"""From sampled class probabilities to an uncertainty and a verdict."""

import numpy as np
from scipy.special import entr

from ml.inference.prediction import Uncertainty, Verdict
from ml.models.description import Thresholds
from ml.models.tasks import Task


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
    """Whether verdict and review mark would stand after as many views again like any one so far."""

    def outcome(of: np.ndarray) -> tuple[Verdict, bool]:
        verdict, uncertainty = judge(of, task, thresholds)
        return verdict, uncertainty.needs_review

    continuations = (np.repeat(samples[view::views], views, axis=0) for view in range(views))
    return all(outcome(np.vstack([samples, more])) == outcome(samples) for more in continuations)
