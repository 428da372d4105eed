"""Late fusion of one breast's modalities. It has not been validated on paired data."""

from collections.abc import Mapping
from typing import NamedTuple

from ml.imaging.scan import Modality

WEIGHTS = {Modality.ULTRASOUND: 0.35, Modality.MRI: 0.30, Modality.MAMMOGRAPHY: 0.35}


class Fusion(NamedTuple):
    p_malignant: float
    # Of the modalities present; they add up to one.
    weights: dict[Modality, float]


def fuse(scores: Mapping[Modality, float]) -> Fusion:
    """The weighted mean of p_malignant, over one or more of the modalities in WEIGHTS."""
    total = sum(WEIGHTS[modality] for modality in scores)
    weights = {modality: WEIGHTS[modality] / total for modality in scores}
    return Fusion(sum(weights[modality] * p for modality, p in scores.items()), weights)
