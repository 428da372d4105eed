"""How far tags and plain signs support each kind of image, as a factor on its reference's limit."""

import numpy as np

from ml.imaging.scan import Modality
from ml.inference.gate import signs
from ml.inference.gate.reference import Settings

RULED_OUT, DOUBTFUL, NEUTRAL, TAGGED, SUPPORTED = 0.0, 0.9, 1.0, 1.1, 1.15
# Training ultrasound has a layering of 1.5 to 3.8, and 99% of mammograms under 1.5. A trapezoid
# field of view, or squeezing into a square, takes ultrasound down to about 1.
SOME_LAYERING, CLEAR_LAYERING = 1.25, 1.5


class Evidence:
    def __init__(self, tissue: np.ndarray, small: np.ndarray, tagged_breast: bool) -> None:
        self._small, self._layering = small, signs.layering(tissue)
        self._usual = TAGGED if tagged_breast else NEUTRAL

    def slack(self, kind: Settings) -> float:
        small = self._small
        if kind.modality is Modality.ULTRASOUND:
            if signs.is_fan(small) or signs.is_banded(small):
                return RULED_OUT
            return SUPPORTED if self._layering > SOME_LAYERING else DOUBTFUL * self._usual
        if kind.modality is Modality.HISTOPATHOLOGY:
            return self._usual if signs.is_stained(small) else RULED_OUT
        if self._layering > CLEAR_LAYERING:
            # Ducts can run level across a small crop, which must not then pass as ultrasound.
            is_crop = kind.modality is Modality.MAMMOGRAPHY and not kind.needs_roi
            return DOUBTFUL if is_crop else RULED_OUT
        if kind.modality is Modality.MRI:
            return self._usual if signs.has_air(small) else RULED_OUT
        if kind.needs_roi and signs.is_one_sided(small):
            return SUPPORTED
        return RULED_OUT if kind.needs_roi and not signs.reaches_a_side(small) else self._usual
