import cv2
import numpy as np

from breastinsight.analyses.models import Finding
from breastinsight.studies.pictures import jpeg, reduced
from ml.imaging.isolation import isolated
from ml.imaging.scan import Box

SIDE = 900
BOX_COLOUR = (56, 189, 248)
HEAT_OPACITY = 0.65


def key_pictures(finding: Finding) -> list[bytes]:
    """JPEGs of the finding's frame with its box and, if it has a score, under its heat map."""
    pixels, area = isolated(reduced, finding.image.path, finding.frame, SIDE)
    scale = pixels.shape[1] / area.w

    def placed(box: Box) -> Box:
        return Box(*(round(n * scale) for n in (box.x - area.x, box.y - area.y, box.w, box.h)))

    pictures = [pixels.copy()]
    analysis = finding.analysis
    if analysis and analysis.heatmap and analysis.heatmap_region:
        heat = cv2.imdecode(np.frombuffer(analysis.heatmap, np.uint8), cv2.IMREAD_GRAYSCALE)
        assert heat is not None
        pictures.append(_overlaid(pixels, heat, placed(Box(*analysis.heatmap_region))))
    for picture in pictures if finding.roi else ():
        cv2.rectangle(picture, placed(finding.roi), BOX_COLOUR, 3)  # type: ignore[arg-type]
    return [jpeg(picture) for picture in pictures]


def _overlaid(pixels: np.ndarray, heat: np.ndarray, region: Box) -> np.ndarray:
    stretched = cv2.resize(heat, (max(1, region.w), max(1, region.h)))
    shift = np.array([[1, 0, region.x], [0, 1, region.y]], np.float32)
    levels = cv2.warpAffine(stretched, shift, (pixels.shape[1], pixels.shape[0]))
    colours = cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1]
    opacity = levels[..., None] / 255 * HEAT_OPACITY
    return (pixels * (1 - opacity) + colours * opacity).astype(np.uint8)
