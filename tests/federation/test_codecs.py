import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from federation import codecs

START = {"b": np.full((2, 3), 0.25, np.float32), "a": np.zeros(4, np.float32)}


def moved(by):
    return {name: array + by for name, array in START.items()}


def summed(updates):
    return np.sum(updates, axis=0, dtype=codecs.WORD)


def test_updates_average_by_cases_over_the_sites_that_remain():
    # Sites of 10, 30 and 40 cases remain of 100: (10 * 0.1 - 30 * 0.2 + 40 * 0.3) / 80 = 0.0875.
    sites = [(0.1, 1.0, 0.1), (-0.2, 2.0, 0.3), (0.3, 0.5, 0.4)]
    total = summed([codecs.pack_update(START, moved(by), loss, w) for by, loss, w in sites])
    averaged, loss = codecs.apply_updates(START, total, 0.8)

    assert averaged["a"] == pytest.approx(0.0875, abs=1e-4)
    assert averaged["b"] == pytest.approx(0.3375, abs=1e-4)
    assert loss == pytest.approx(1.125, abs=1e-3)


@given(st.lists(st.tuples(st.integers(1, 10**4), st.floats(-3, 3)), min_size=3, max_size=100))
def test_the_sum_never_wraps_and_errs_by_half_a_step_a_site_at_most(sites):
    cases, changes = np.array(sites).T
    weights = cases / cases.sum()
    pairs = zip(changes, weights, strict=True)
    total = summed([codecs.pack_update(START, moved(by), 99, weight) for by, weight in pairs])
    averaged, _ = codecs.apply_updates(START, total, 1)
    assert averaged["a"] == pytest.approx(changes.clip(-1, 1) @ weights, abs=len(sites) * 1.6e-5)


@pytest.mark.parametrize(("change", "loss"), [(np.nan, 1), (np.inf, 1), (0, np.nan)])
def test_an_update_that_is_not_finite_is_never_packed(change, loss):
    with pytest.raises(codecs.BadTensors):
        codecs.pack_update(START, moved(change), loss, 0.5)


def test_a_model_travels_in_half_precision():
    decoded = codecs.decode_model(codecs.encode_model(moved(0.1)), like=START)
    assert decoded["b"].dtype == np.float32
    assert (decoded["b"] == np.float16(0.35)).all()


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        codecs.encode_model(START)[:-1],
        codecs.encode_model({"a": START["a"]}),
        codecs.encode_model(START | {"c": START["a"]}),
        codecs.encode_model(START | {"b": START["b"].reshape(3, 2)}),
        codecs.encode_model(moved(np.nan)),
        safetensors.numpy.save(START),
    ],
    ids=["empty", "cut short", "missing", "extra", "reshaped", "nan", "fp32"],
)
def test_only_the_expected_tensors_are_accepted(payload):
    with pytest.raises(codecs.BadTensors):
        codecs.decode_model(payload, like=START)


def test_shape_ignores_weights_and_calibration_but_not_preprocessing(start):
    retrained = start.with_adapters({name: a + 1 for name, a in start.adapters.items()})
    larger = start.description.preprocessing.model_copy(update={"size": 128})

    assert codecs.shape_of(retrained.described(thresholds=None)) == codecs.shape_of(start)
    assert codecs.shape_of(start.described(preprocessing=larger)) != codecs.shape_of(start)
