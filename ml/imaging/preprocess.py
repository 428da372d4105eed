"""From a scan to the square that a model sees. Training and analysis share this path."""

from dataclasses import dataclass

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ml.imaging.scan import Box, Scan


class Preprocessing(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    size: int = Field(224, ge=16, le=2048)
    colour: bool = False
    # A reader's box is widened to this multiple of its longer side: margin and shadow matter.
    context: float = Field(2.0, ge=1, le=10)


@dataclass(frozen=True)
class Prepared:
    # float32 in 0..1, (size, size) or (size, size, 3), black where the region does not reach.
    pixels: np.ndarray
    # What was cut from the original image, and where that lies in `pixels`.
    region: Box
    content: Box


def prepare(scan: Scan, preprocessing: Preprocessing, roi: Box | None = None) -> Prepared:
    region = scan.scan_area if roi is None else with_context(roi, preprocessing.context, scan)
    return prepare_region(scan, preprocessing, region)


def with_context(roi: Box, context: float, scan: Scan) -> Box:
    """The square around a finding, cut back to the scan area."""
    side = round(max(roi.w, roi.h) * context)
    left, top = roi.x + (roi.w - side) // 2, roi.y + (roi.h - side) // 2
    area = scan.scan_area
    x, y = max(left, area.x), max(top, area.y)
    w, h = min(left + side, area.x + area.w) - x, min(top + side, area.y + area.h) - y
    if w <= 0 or h <= 0:
        raise ValueError("The box lies outside the scan area.")
    return Box(x, y, w, h)


def prepare_region(scan: Scan, preprocessing: Preprocessing, region: Box) -> Prepared:
    size = preprocessing.size
    scale = size / max(region.w, region.h)
    w, h = max(1, round(region.w * scale)), max(1, round(region.h * scale))
    content = Box((size - w) // 2, (size - h) // 2, w, h)

    pixels = scan.pixels[region.y : region.y + region.h, region.x : region.x + region.w]
    if preprocessing.colour != (pixels.ndim == 3):
        conversion = cv2.COLOR_GRAY2RGB if preprocessing.colour else cv2.COLOR_RGB2GRAY
        pixels = cv2.cvtColor(pixels, conversion)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    pixels = cv2.resize(pixels, (w, h), interpolation=interpolation).astype(np.float32)

    # Percentiles, so that a few pixels of white text do not set the contrast.
    low, high = np.percentile(pixels, (0.5, 99.5))
    square = np.zeros((size, size, *pixels.shape[2:]), np.float32)
    square[content.y : content.y + h, content.x : content.x + w] = np.clip(
        (pixels - low) / max(high - low, 1e-6), 0, 1
    )
    return Prepared(square, region, content)
