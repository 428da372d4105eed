import numpy as np
import pytest

from ml.inference.gate.fitting import fit_gate, fit_gaussian
from ml.inference.gate.reference import Reference, distance
from ml.models.bundle import Bundle, BundleError
from ml.training.manifest import TooFewCases, read_manifests


def test_the_limit_admits_new_patients_though_each_has_many_near_copies():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(24), 10)
    embeddings = rng.normal(size=(24, 80))[patients] + rng.normal(0, 0.05, (240, 80))
    arrays, limit = fit_gaussian(embeddings.astype(np.float32), patients)
    new = rng.normal(size=(500, 80))
    assert np.mean(distance(arrays, new) <= limit) > 0.97
    assert np.mean(distance(arrays, new + 3) <= limit) == 0


def test_a_gate_needs_several_patients(tiny_bundle, phantom_manifest):
    with pytest.raises(TooFewCases, match="4 patients"):
        fit_gate(Bundle.load(tiny_bundle), read_manifests([phantom_manifest])[:3])


def test_a_gate_of_a_later_format_is_refused_not_ignored(tiny_bundle):
    bundle = Bundle.load(tiny_bundle)
    with pytest.raises(BundleError, match="format"):
        Reference.of(bundle.described(gate=bundle.description.gate | {"format": 2}))
