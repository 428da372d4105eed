"""An image as another scanner might have made it, so that a reference is not one scanner's."""

import cv2
import numpy as np

from ml.imaging.levels import to_grey, to_uint8
from ml.imaging.scan import Modality

WORKING_SIDE = 512
AIR = 8  # Of 255.


def on_another_scanner(
    pixels: np.ndarray, modality: Modality, rng: np.random.Generator
) -> np.ndarray:
    grey = to_uint8(to_grey(pixels))
    if modality is Modality.MAMMOGRAPHY:
        return _as_radiograph(grey, rng)
    image = _field_of_view(grey, rng)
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


def _as_radiograph(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Film or another detector: its own tone curve, grain and calcifications."""
    is_whole = np.mean(grey < AIR) > 0.08
    if not is_whole:
        grey = np.rot90(_field_of_view(grey, rng), int(rng.integers(4)))
    elif rng.random() < 0.2:
        grey = _field_of_view(grey, rng)
    stretch = np.exp(rng.uniform(-0.35, 0.35))
    levels = cv2.resize(grey, (round(300 * stretch), round(300 / stretch))).astype(np.float32) / 255
    rows, columns = levels.shape
    # Film shows density itself, where digital processing evens it out and sharpens the detail.
    density = cv2.GaussianBlur(levels, (0, 0), rng.uniform(2, 12))
    levels = np.clip(density + rng.uniform(0.35, 1.5) * (levels - density), 0, 1)
    levels **= np.exp(rng.uniform(-0.8, 0.4))
    specks = np.zeros_like(levels)
    cluster = rng.normal(rng.random(2), rng.uniform(0.03, 0.4), (int(80 * rng.random() ** 3), 2))
    specks[tuple((cluster.clip(0, 1) * (rows - 1, columns - 1)).astype(int).T)] = 1
    spread = levels.std()
    levels += rng.uniform(2, 12) * spread * levels * cv2.GaussianBlur(specks, (0, 0), 0.9)
    if is_whole:
        levels = _on_a_sheet(levels, rng)
    grain = cv2.GaussianBlur(rng.standard_normal(levels.shape, np.float32), (0, 0), 0.6)
    levels += grain * spread * rng.uniform(0, 0.08 if is_whole else 0.45)
    return (255 * levels.clip(0, 1)).astype(np.uint8)[:, :: rng.choice((-1, 1))].copy()


def _on_a_sheet(breast: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Air around the breast, with fog, a side marker and an unexposed edge."""
    rows, columns = breast.shape
    if np.median(breast[:, :20]) < np.median(breast[:, -20:]):
        breast = breast[:, ::-1]
    above, below, beyond = (rng.random(3) ** 2 * (0.15 * rows, 0.2 * rows, columns)).astype(int)
    sheet = (255 * np.pad(breast, ((above, below), (0, beyond))).clip(0, 1)).astype(np.uint8)
    rows, columns = sheet.shape
    if rng.random() < 0.7:
        marker = f"{rng.choice(['L', 'R'])} {rng.choice(['CC', 'MLO', ''])}"
        at = (int(columns * rng.uniform(0.6, 0.8)), int(rows * rng.uniform(0.08, 0.25)))
        cv2.putText(sheet, marker, at, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.4, 1.2), [255], 2)
    for edge in (sheet, sheet[::-1], sheet.T[::-1]):
        if rng.random() < 0.2:
            edge[: rng.integers(1, 9)] = rng.integers(150, 256)
    fog = 0.25 * rng.random() ** 2
    return fog + (1 - fog) * sheet.astype(np.float32) / 255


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
