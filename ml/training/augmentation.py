"""A randomly varied training example: another framing, scanner and operator each time."""

import cv2
import numpy as np
from numpy.random import Generator

from ml.imaging.preprocess import Prepared, Preprocessing, prepare_region, with_context
from ml.imaging.scan import Box, Modality, Scan
from ml.inference.views import View
from ml.training.examples import lesion_boxes

# One model serves whole images and readers' boxes, so it trains on both.
BOXED_SHARE = 0.35
# In the public sets, calipers give away that there is a lesion, and often which kind.
CALIPER_SHARE = 0.3


def augmented(
    scan: Scan,
    mask: np.ndarray | None,
    roi: Box | None,
    preprocessing: Preprocessing,
    modality: Modality,
    rng: Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The model's input, and the lesion's outline in it (empty without a mask)."""
    region = _framing(scan, mask, roi, preprocessing, rng)
    prepared = prepare_region(scan, preprocessing, region)
    outline = _placed(mask, prepared)
    pixels = prepared.pixels
    if modality is Modality.ULTRASOUND and rng.random() < CALIPER_SHARE:
        _draw_calipers(pixels, outline, rng)
    view = View(
        bool(rng.random() < 0.5),
        rng.uniform(-12, 12),
        rng.uniform(-0.05, 0.05),
        rng.uniform(-0.05, 0.05),
        rng.uniform(0.9, 1.1),
    )
    return view.apply(_retextured(pixels, rng)), view.apply(outline)


def _framing(
    scan: Scan, mask: np.ndarray | None, roi: Box | None, settings: Preprocessing, rng: Generator
) -> Box:
    if roi is None and mask is not None and rng.random() < BOXED_SHARE:
        roi = lesion_boxes(mask)[0]
    if roi is not None:
        dx, dy = rng.uniform(-0.1, 0.1, 2) * (roi.w, roi.h)
        moved = roi._replace(x=roi.x + round(dx), y=roi.y + round(dy))
        return with_context(moved, settings.context * rng.uniform(0.7, 1.35), scan)

    # Trim each edge, but never into a known lesion.
    area = scan.scan_area
    slack = np.array([area.w, area.h, area.w, area.h]) * (0.2, 0.05, 0.2, 0.3)
    if mask is not None:
        x, y, w, h = cv2.boundingRect(mask)
        gaps = (x - area.x, y - area.y, area.x + area.w - x - w, area.y + area.h - y - h)
        slack = np.minimum(slack, np.maximum(gaps, 0) * 0.7)
    left, top, right, bottom = (int(cut) for cut in slack * rng.random(4) ** 2)
    return Box(area.x + left, area.y + top, area.w - left - right, area.h - top - bottom)


def _placed(mask: np.ndarray | None, prepared: Prepared) -> np.ndarray:
    square = np.zeros(prepared.pixels.shape[:2], np.float32)
    if mask is not None:
        (x, y, w, h), to = prepared.region, prepared.content
        cut = mask[y : y + h, x : x + w]
        square[to.y : to.y + to.h, to.x : to.x + to.w] = cv2.resize(cut, (to.w, to.h))
    return square


def _draw_calipers(pixels: np.ndarray, outline: np.ndarray, rng: Generator) -> None:
    """Around the lesion, or around nothing where there is none."""
    side = len(pixels)
    x, y, w, h = cv2.boundingRect(outline.astype(np.uint8))
    if not w:
        x, y, w, h = (
            int(v * side) for v in rng.uniform((0.2, 0.2, 0.1, 0.05), (0.6, 0.5, 0.3, 0.2))
        )
    ends = [(x, y + h // 2), (x + w, y + h // 2), (x + w // 2, y), (x + w // 2, y + h)]
    shape = int(rng.choice([cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS]))
    colour, size = (rng.uniform(0.7, 1),) * 3, int(rng.uniform(0.015, 0.05) * side)
    for end in ends[: rng.choice([2, 4])]:
        cv2.drawMarker(pixels, end, colour, shape, size)


def _retextured(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """Scanners differ in sharpness, speckle, grey curve and gain with depth."""
    soft = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.6, 1.2))
    pixels = soft + (pixels - soft) * rng.uniform(0.2, 1.7)
    pixels = pixels * (1 + rng.normal(0, rng.uniform(0, 0.07), pixels.shape))
    near, far = rng.uniform(0.8, 1.15, 2)
    gain = np.linspace(near, far, len(pixels))
    pixels = (pixels.T * gain).T
    return (pixels.clip(0, 1) ** np.exp(rng.uniform(-0.45, 0.45))).astype(np.float32)
