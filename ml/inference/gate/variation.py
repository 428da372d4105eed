"""An image as another scanner might have made it, so that a reference is not one scanner's."""

import cv2
import numpy as np

from ml.imaging.levels import to_grey, to_uint8

WORKING_SIDE = 512


def on_another_scanner(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    image = _field_of_view(to_uint8(to_grey(pixels)), rng)
    # Resolution, and speckle from smoothed to raw.
    scale = min(1, WORKING_SIDE * rng.uniform(0.45, 1) / max(image.shape))
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.25:
        image = cv2.bilateralFilter(image, 5, 40, 3)
    levels = image.astype(np.float32) / 255
    levels += rng.uniform(-0.8, 1.2) * (levels - cv2.GaussianBlur(levels, (0, 0), 1.5))
    if rng.random() < 0.4:
        grain = rng.standard_normal(levels.shape, np.float32)
        levels *= 1 + rng.uniform(0.05, 0.4) * cv2.GaussianBlur(grain, (0, 0), 1.3, sigmaY=0.6)
    # Gain with depth, black level and grey map.
    levels *= np.linspace(1, rng.uniform(0.5, 1.3), len(levels), dtype=np.float32)[:, None]
    levels = np.clip(levels - rng.uniform(0, 0.08), 0, 1) ** np.exp(rng.uniform(-0.5, 0.5))
    image = (255 * levels).astype(np.uint8)
    if rng.random() < 0.2:  # A margin that was too uneven to be cropped away.
        left, right = (rng.random(2) ** 3 * 0.7 * image.shape[1]).astype(int)
        image = np.pad(image, ((0, 0), (left, right)))
    return _annotated(image, rng) if rng.random() < 0.3 else image


def _field_of_view(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rows, columns = image.shape
    height, width = (max(1, round(side * rng.uniform(0.55, 1))) for side in image.shape)
    top = int((rows - height) * rng.random() ** 3)  # Most keep the skin line.
    left = rng.integers(columns - width + 1)
    return image[top : top + height, left : left + width][:, :: rng.choice((-1, 1))].copy()


def _annotated(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Calipers and a label."""
    rows, columns = image.shape
    for x, y in rng.uniform(0.15, 0.85, (rng.integers(5), 2)) * (columns, rows):
        cv2.drawMarker(image, (int(x), int(y)), [255], markerSize=max(3, rows // 35))
    corner = (int(columns * rng.uniform(0, 0.6)), int(rows * rng.uniform(0.8, 0.98)))
    label = "".join(rng.choice(list("LRT BCM 0123:"), 10))
    return cv2.putText(image, label, corner, cv2.FONT_HERSHEY_SIMPLEX, rows / 800, [255])
