"""Conversions between the grey and colour forms that a scan's pixels may take."""

import cv2
import numpy as np

CONTENT_DEPTHS = (8, 10, 12, 14, 16)


def to_uint8(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels, alpha=1 / 257)


def to_grey(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def content_ceiling(highest: float) -> int:
    """The white level of a 16-bit container, which often holds 8, 10, 12 or 14 bits."""
    return next(2**bits - 1 for bits in CONTENT_DEPTHS if highest < 2**bits)


def fill_range(pixels: np.ndarray) -> np.ndarray:
    """Scale 16-bit pixels so that their content's white level is 65535."""
    scale = 65535 / content_ceiling(pixels.max())
    return pixels if scale == 1 else cv2.addWeighted(pixels, scale, pixels, 0, 0)
