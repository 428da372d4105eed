"""Small pictures of a scan. These run in the decoding process, so they know nothing of Django."""

from pathlib import Path

import cv2
import numpy as np

from ml.imaging.levels import to_uint8
from ml.imaging.reading import read_scan
from ml.imaging.scan import Box


def reduced(path: Path, frame: int, longest_side: int) -> tuple[np.ndarray, Box]:
    """The scan area as 8-bit RGB, without the banner around it, and where that area lies."""
    scan = read_scan(path, frame)
    x, y, w, h = scan.scan_area
    scale = longest_side / max(w, h)
    size = (max(1, round(w * scale)), max(1, round(h * scale)))
    smoothing = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    pixels = to_uint8(cv2.resize(scan.pixels[y : y + h, x : x + w], size, interpolation=smoothing))
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB), scan.scan_area


def jpeg(pixels: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()
