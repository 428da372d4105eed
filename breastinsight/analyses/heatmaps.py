"""A heat map as an analysis stores it."""

from typing import Any

import cv2
import numpy as np

from breastinsight.analyses.models import Analysis
from ml.imaging.scan import Box
from ml.inference.prediction import Heatmap


def heatmap_fields(heatmap: Heatmap) -> dict[str, Any]:
    levels = np.round(heatmap.values * 255).astype(np.uint8)
    return {
        "heatmap": cv2.imencode(".png", levels)[1].tobytes(),
        "heatmap_region": [int(value) for value in heatmap.region],
    }


def stored_heatmap(analysis: Analysis | None) -> Heatmap | None:
    if not (analysis and analysis.heatmap and analysis.heatmap_region):
        return None
    levels = cv2.imdecode(np.frombuffer(analysis.heatmap, np.uint8), cv2.IMREAD_GRAYSCALE)
    return Heatmap(np.asarray(levels, np.float32) / 255, Box(*analysis.heatmap_region))
