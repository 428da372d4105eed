import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.evaluation.comparison import Answer, Standing, compare
from ml.inference.prediction import Verdict
from ml.models.tasks import TASKS
from ml.training.manifest import Case

TASK = TASKS["ultrasound"]


def cohort(cancers, benign, images_each=1):
    labels = ["malignant"] * cancers + ["benign"] * benign
    return [Case("", label, f"p{n}") for n, label in enumerate(labels) for _ in range(images_each)]


def scores(cases, separation, seed=0):
    """Calibrated probabilities from two normal distributions this far apart."""
    side = np.array([0.5 if case.label == "malignant" else -0.5 for case in cases])
    evidence = side * separation + np.random.default_rng(seed).standard_normal(len(cases))
    return 1 / (1 + np.exp(-separation * evidence))


def answers(probabilities, low=0.1, high=0.5):
    def verdict(p):
        if p < low:
            return Verdict.LOW_SUSPICION
        return Verdict.SUSPICIOUS if p >= high else Verdict.INDETERMINATE

    return [Answer(p, verdict(p)) for p in probabilities]


def measures(comparison):
    return {measure.name: measure for measure in comparison.measures}


def test_a_clearly_stronger_candidate_is_better_and_the_reverse_is_worse():
    cases = cohort(300, 300)
    weak, strong = answers(scores(cases, 1)), answers(scores(cases, 3))
    forward, backward = compare(cases, weak, strong, TASK), compare(cases, strong, weak, TASK)
    assert (forward.verdict, backward.verdict) == (Standing.BETTER, Standing.WORSE)
    assert "AUC" in backward.reasons[0]
    assert (forward.cases, forward.patients, forward.cancers) == (600, 600, 300)


@pytest.mark.parametrize(("cancers", "verdict"), [(20, "inconclusive"), (60, "not_worse")])
def test_never_disagreeing_proves_nothing_until_there_are_enough_cancers(cancers, verdict):
    cases = cohort(cancers, 60)
    same = answers(scores(cases, 2))
    assert compare(cases, same, same, TASK).verdict == verdict


def test_many_images_of_few_patients_are_not_more_evidence():
    cases = cohort(6, 6, images_each=20)
    same = answers(scores(cases, 2))
    comparison = compare(cases, same, same, TASK)
    assert comparison.verdict is Standing.INCONCLUSIVE
    assert measures(comparison)["missed"].high > 0.3


def test_missing_more_cancers_is_worse_whatever_else_improves():
    cases = cohort(200, 200)
    active, candidate = answers(scores(cases, 1.5)), answers(scores(cases, 2.5), low=0.8, high=0.8)
    comparison = compare(cases, active, candidate, TASK)
    assert measures(comparison)["auc"].standing is Standing.BETTER
    assert measures(comparison)["missed"].standing is Standing.WORSE
    assert comparison.verdict is Standing.WORSE


def test_specificity_cannot_be_won_by_never_saying_suspicious():
    cases = cohort(100, 100)
    p = scores(cases, 2)
    comparison = compare(cases, answers(p), answers(p, high=2), TASK)
    assert comparison.verdict is Standing.WORSE


def test_a_moved_threshold_is_a_trade_for_a_person_to_weigh():
    cases = cohort(200, 200)
    p = scores(cases, 2)
    comparison = compare(cases, answers(p), answers(p, high=0.2), TASK)
    assert measures(comparison)["specificity"].standing is Standing.WORSE
    assert comparison.verdict is Standing.INCONCLUSIVE
    assert "for a person to weigh" in " ".join(comparison.reasons)


def test_no_cases_give_no_figures():
    comparison = compare([], [], [], TASK)
    assert comparison.verdict is Standing.INCONCLUSIVE
    assert {(m.active, m.candidate, m.low) for m in comparison.measures} == {(None, None, None)}


@settings(max_examples=10)
@given(st.integers(0, 12), st.integers(0, 12), st.integers(0, 100))
def test_swapping_the_models_mirrors_every_interval(cancers, benign, seed):
    cases = cohort(cancers, benign)
    one, other = answers(scores(cases, 1, seed)), answers(scores(cases, 2, seed + 1))
    forward, backward = compare(cases, one, other, TASK), compare(cases, other, one, TASK)
    for there, back in zip(forward.measures, backward.measures, strict=True):
        assert (there.low is None) == (back.low is None)
        if there.low is not None:
            assert (there.low, there.high) == pytest.approx((-back.high, -back.low))
