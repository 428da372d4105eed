from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from ml.evaluation.metrics import calibration_error
from ml.models.bundle import Bundle
from ml.training.manifest import Case
from ml.training.stacking import fit_stacker


def fitted(bundle, separation, count):
    """On overconfident members whose logits lean to the truth by `separation`."""
    rng = np.random.default_rng(0)
    labels = np.arange(count) % 3
    logits = np.eye(3)[labels] * separation + rng.normal(size=(count, 3))
    by_member = softmax(4 * (logits[:, None, None] + rng.normal(0, 0.2, (count, 6, 2, 3))), -1)
    cases = [Case(Path(), bundle.task.classes[k], str(i)) for i, k in enumerate(labels)]
    bundle, samples = fit_stacker(bundle, cases, by_member)
    return bundle.description.thresholds, labels == 2, samples.mean(1)[:, 2]


@pytest.mark.parametrize("separation", [0.5, 2])
def test_scores_are_calibrated_and_low_suspicion_misses_at_most_5_percent(tiny_bundle, separation):
    thresholds, malignant, p = fitted(Bundle.load(tiny_bundle), separation, 900)
    assert calibration_error(malignant, p) < 0.05
    assert (p[malignant] < thresholds.low_suspicion).mean() <= 0.05
    assert thresholds.low_suspicion <= thresholds.suspicious


def test_cleanly_separated_cases_do_not_make_a_middling_score_low_suspicion(tiny_bundle):
    thresholds, malignant, p = fitted(Bundle.load(tiny_bundle), 20, 90)
    assert p[malignant].min() > 0.9
    assert thresholds.low_suspicion <= 0.2
