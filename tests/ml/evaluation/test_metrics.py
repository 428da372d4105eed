import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from ml.evaluation.metrics import auc, calibration_error, lesion_auc, patient_bootstrap, wilson
from ml.models.tasks import TASKS


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_auc_agrees_with_scikit_learn_ties_included(more):
    positive, scores = zip((True, 1), (False, 2), *more, strict=True)
    assert auc(positive, scores) == pytest.approx(roc_auc_score(positive, scores))


def test_normal_images_do_not_flatter_the_auc():
    labels = ["normal", "normal", "benign", "malignant"]
    assert lesion_auc(labels, [0, 0, 0.9, 0.5], TASKS["ultrasound"]) == 0
    assert lesion_auc(labels[:3], [0, 0, 0.9], TASKS["ultrasound"]) is None


def test_calibration_error_of_a_worked_case():
    # Two at 0.1 with no cancer and two at 0.8 with one: gaps of 0.1 and 0.3.
    assert calibration_error([0, 0, 1, 0], [0.1, 0.1, 0.8, 0.8]) == pytest.approx(0.2)


@given(st.integers(0, 50), st.integers(1, 50))
def test_wilson_agrees_with_scipy(successes, failures):
    expected = binomtest(successes, successes + failures).proportion_ci(method="wilson")
    assert wilson(successes, successes + failures) == pytest.approx(tuple(expected), abs=1e-6)


def test_more_images_of_the_same_patients_do_not_narrow_an_interval():
    values = np.random.default_rng(0).random(20)
    repeated = values.repeat(10)
    once = patient_bootstrap(lambda rows: values[rows].mean(), range(20))
    tenfold = patient_bootstrap(lambda rows: repeated[rows].mean(), np.arange(20).repeat(10))
    assert tenfold == pytest.approx(once)
