"""Grey levels: frames at full depth, their windows, and conversions between depths."""

from dataclasses import dataclass

import cv2
import numpy as np

CONTENT_DEPTHS = (8, 10, 12, 14, 16)


@dataclass(frozen=True)
class Frame:
    """One frame before its window is applied, so that a reader can still choose another."""

    pixels: np.ndarray  # Grey uint8 or uint16, or RGB uint8. Brighter is higher.
    window: tuple[float, float]  # Centre and width.
    step: float = 1.0  # The scanner's units for each level, to compare slices of a series.
    padding: np.ndarray | None = None  # True where no window may lift the pixels from black.

    @classmethod
    def spanning(cls, pixels: np.ndarray, black: float, white: float, step: float = 1.0) -> "Frame":
        return cls(pixels, ((black + white) / 2, max(white - black, 1.0)), step)

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Frame":
        """For pixels of any type that come with no window."""
        if pixels.ndim == 3:
            if pixels.dtype != np.uint8:
                pixels = cv2.convertScaleAbs(pixels, alpha=255 / content_ceiling(pixels.max()))
            return cls.spanning(pixels, 0, 255)
        if pixels.dtype in (np.uint8, np.uint16):
            return cls.spanning(pixels, 0, content_ceiling(pixels.max()))
        levels, _, step = quantise(pixels)
        return cls.spanning(levels, 0, 65535, step)

    def windowed(self) -> np.ndarray:
        if self.pixels.ndim == 3:
            return _grey_if_colourless(self.pixels)
        centre, width = self.window
        gain, black = np.iinfo(self.pixels.dtype).max / width, centre - width / 2
        shown = self.pixels
        if (gain, black) != (1, 0):
            # Unlike NumPy's arithmetic, this saturates, and it makes no floating-point copy.
            shown = cv2.addWeighted(shown, gain, shown, 0, -gain * black)
        return shown if self.padding is None else shown * ~self.padding


def to_uint8(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels, alpha=1 / 257)


def to_grey(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def content_ceiling(highest: float) -> int:
    """The white level of a 16-bit container, which often holds 8, 10, 12 or 14 bits."""
    return next((2**bits - 1 for bits in CONTENT_DEPTHS if highest < 2**bits), int(highest))


def quantise(values: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Spread wide or fractional values over 16 bits: values = levels * step + lowest."""
    values = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    lowest = float(values.min())
    step = (float(values.max()) - lowest) / 65535 or 1.0
    return np.rint((values - lowest) / step).astype(np.uint16), lowest, step


def _grey_if_colourless(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(np.ascontiguousarray(rgb))
    return red if np.array_equal(red, green) and np.array_equal(red, blue) else rgb
