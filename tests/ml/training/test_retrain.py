from dataclasses import replace

import numpy as np
import pytest

from ml.models.bundle import Bundle
from ml.training.manifest import TooFewCases, read_manifests
from ml.training.refit import recalibrate, refit
from ml.training.retrain import retrain


@pytest.fixture(scope="module")
def bundle(tiny_bundle):
    return Bundle.load(tiny_bundle)


@pytest.fixture(scope="module")
def cases(phantom_manifest):
    return read_manifests([phantom_manifest])


def distance(bundle, retrained):
    return sum(np.square(retrained.adapters[k] - v).sum() for k, v in bundle.adapters.items())


def test_the_anchor_keeps_a_model_near_its_start(bundle, cases):
    free, held = (retrain(bundle, cases[:32], epochs=4, seed=0, anchor=a) for a in (0, 100))
    assert 0 < distance(bundle, held) < distance(bundle, free) / 2


def test_a_seed_repeats_a_run(bundle, cases):
    first, second = (retrain(bundle, cases[:16], epochs=1, seed=3) for _ in range(2))
    np.testing.assert_equal(first.adapters, second.adapters)


def test_training_on_wrong_labels_stops_early(bundle, cases):
    swap = {"benign": "malignant", "malignant": "benign", "normal": "normal"}
    wrong = [replace(case, label=swap[case.label]) for case in cases[:48]]
    assert retrain(bundle, wrong, epochs=20, seed=0, holdout=cases[48:78]).epochs < 10


def test_recalibrating_keeps_the_forest_and_refitting_does_not(bundle, cases):
    recalibrated, refitted = recalibrate(bundle, cases[:60]), refit(bundle, cases[:60])
    assert recalibrated.forest is bundle.forest
    assert recalibrated.description.thresholds != bundle.description.thresholds
    assert len({bundle.identity, recalibrated.identity, refitted.identity}) == 3


def test_too_few_cancers_fit_nothing(bundle, cases):
    with pytest.raises(TooFewCases, match="20 malignant cases, and there are 15"):
        refit(bundle, cases[:45])
