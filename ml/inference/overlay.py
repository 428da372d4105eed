"""A heat map drawn over its image, for files that leave the viewer."""

import cv2
import numpy as np

from ml.imaging.levels import to_grey, to_uint8
from ml.imaging.scan import Scan
from ml.inference.prediction import Heatmap

OPACITY = 0.55  # Where the map is hottest. Cold tissue is left as it is.


def overlay(scan: Scan, heatmap: Heatmap) -> np.ndarray:
    """RGB at the image's own size. Outside the scan area, where names are, it is black."""
    rows, columns = scan.pixels.shape[:2]
    picture = np.zeros((rows, columns, 3), np.uint8)
    scan.scan_area.crop(picture)[:] = to_uint8(to_grey(scan.scan_area.crop(scan.pixels)))[..., None]
    heat = heatmap.region.crop(heatmap.on_image(columns, rows))
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    under, weight = heatmap.region.crop(picture), OPACITY * heat[..., None]
    under[:] = under * (1 - weight) + colours * weight
    return picture
