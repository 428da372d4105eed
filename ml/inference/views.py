"""Slightly moved copies of an image: test-time views, and the geometry of augmentation."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ml.imaging.preprocess import Prepared


class View(NamedTuple):
    flip: bool = False
    degrees: float = 0
    # Fractions of the side.
    right: float = 0
    down: float = 0
    scale: float = 1

    def _matrix(self, side: int) -> np.ndarray:
        centre = (side - 1) / 2
        matrix = cv2.getRotationMatrix2D((centre, centre), self.degrees, self.scale)
        matrix[:, 2] += np.array([self.right, self.down]) * side
        if self.flip:
            matrix[0] = np.array([0, 0, side - 1]) - matrix[0]
        return matrix

    def apply(self, square: np.ndarray) -> np.ndarray:
        side = len(square)
        return cv2.warpAffine(square, self._matrix(side), (side, side))

    def undo(self, square: np.ndarray) -> np.ndarray:
        side = len(square)
        return cv2.warpAffine(
            square,
            self._matrix(side),
            (side, side),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )


# A fixed order makes an analysis repeatable, and any first few are roughly balanced.
VIEWS = (
    View(),
    View(True, 5, 0.03, 0.02, 1.03),
    View(True, -5, -0.03, -0.02, 0.97),
    View(False, 10, -0.02, 0.04, 1.05),
    View(False, -10, 0.02, -0.04, 0.95),
    View(True),
    View(False, -4, 0.05, 0.03, 1.02),
    View(True, 8, -0.05, -0.03, 0.98),
    View(False, 3, -0.04, -0.05, 0.96),
    View(True, -8, 0.04, 0.05, 1.04),
)
# Every analysis uses at least this many, and the stacker is fitted on this many.
FIRST_VIEWS = 3
# The whole image is seen in these to find its lesion.
OVERVIEW = VIEWS[:2]


def mean_map(maps: Sequence[np.ndarray], prepared: Prepared) -> np.ndarray:
    """Each member's coarse map of each of the first views, as one map of `prepared.region`."""
    side = len(prepared.pixels)
    unmoved = [
        view.undo(cv2.resize(coarse, (side, side)))
        for member in maps
        for view, coarse in zip(VIEWS, member, strict=False)
    ]
    return prepared.content.crop(np.mean(unmoved, axis=0))
