"""One decoded image, as every later step sees it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ml.imaging.header import Header

SMALLEST_BOX = 8  # Pixels a side, for a box that a reader draws.


class Modality(StrEnum):
    ULTRASOUND = "ultrasound"
    MAMMOGRAPHY = "mammography"
    HISTOPATHOLOGY = "histopathology"
    MRI = "mri"


class UnreadableFile(Exception):
    """The message is for users: it names the cause, and never the file or the patient."""


class Box(NamedTuple):
    """A rectangle in the original image's pixels, from its top left corner."""

    x: int
    y: int
    w: int
    h: int

    def centred_in(self, area: "Box") -> bool:
        x, y = self.x + self.w // 2 - area.x, self.y + self.h // 2 - area.y
        return 0 <= x < area.w and 0 <= y < area.h

    def crop(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[self.y : self.y + self.h, self.x : self.x + self.w]


@dataclass(frozen=True)
class Scan:
    # Ready to display, brighter is higher: (rows, columns) or (rows, columns, 3), uint8 or uint16.
    pixels: np.ndarray
    # The part that shows tissue. Nothing outside it reaches a model.
    scan_area: Box
    header: Header | None = None
    frame: int = 0
