import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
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


def test_wilson_interval_of_none_in_ten():
    assert wilson(0, 10) == pytest.approx((0, 1.96**2 / (10 + 1.96**2)), abs=1e-4)


def test_more_images_of_the_same_patients_do_not_narrow_an_interval():
    values = np.random.default_rng(0).random(20)
    repeated = values.repeat(10)
    once = patient_bootstrap(lambda rows: values[rows].mean(), range(20))
    tenfold = patient_bootstrap(lambda rows: repeated[rows].mean(), np.arange(20).repeat(10))
    assert tenfold == pytest.approx(once)
