import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.imaging.scan import Modality
from ml.inference.fusion import WEIGHTS, fuse


def test_weights_are_renormalised_over_the_modalities_present():
    fusion = fuse({Modality.ULTRASOUND: 1.0, Modality.MRI: 0.0})
    assert fusion.p_malignant == pytest.approx(0.35 / 0.65)


@given(st.dictionaries(st.sampled_from(list(WEIGHTS)), st.floats(0, 1), min_size=1))
def test_the_fused_score_lies_among_its_inputs(scores):
    fusion = fuse(scores)
    assert min(scores.values()) - 1e-9 <= fusion.p_malignant <= max(scores.values()) + 1e-9
    assert sum(fusion.weights.values()) == pytest.approx(1)
