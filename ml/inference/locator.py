"""Finding the lesion in a whole image, so that it can be judged close up."""

import cv2
import numpy as np

from ml.imaging.scan import Box

# The lesion reaches as far as the map stays above this share of its peak.
EDGE = 0.6
SMALLEST_SHARE = 0.1


def strongest_finding(likelihood: np.ndarray, region: Box) -> Box:
    """The box, in the original image, around the peak of a map that covers `region`."""
    above = (likelihood >= EDGE * likelihood.max()).astype(np.uint8)
    _, blobs, stats, _ = cv2.connectedComponentsWithStats(above)
    x, y, w, h = stats[blobs.flat[likelihood.argmax()], :4] * region.w / likelihood.shape[1]
    smallest = SMALLEST_SHARE * min(region.w, region.h)
    width, height = max(w, smallest, 1), max(h, smallest, 1)
    left, top = max(0, x + (w - width) / 2), max(0, y + (h - height) / 2)
    width, height = min(width, region.w - left), min(height, region.h - top)
    return Box(region.x + int(left), region.y + int(top), round(width), round(height))
