"""What a model says about one image or one box. Importable without torch."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ml.imaging.scan import Box
from ml.models.description import Thresholds


class Verdict(StrEnum):
    SUSPICIOUS = "suspicious"
    INDETERMINATE = "indeterminate"
    LOW_SUSPICION = "low_suspicion"


class Uncertainty(BaseModel):
    # In nats: the whole doubt over the classes, and the part that is the model's own.
    entropy: float
    mutual_information: float
    # Holds the central 90% of the samples' p_malignant.
    interval: tuple[float, float]
    needs_review: bool
    reasons: list[str]


@dataclass(frozen=True, eq=False)
class Heatmap:
    # float32 in 0..1, at low resolution, stretched over `region` of the original image.
    values: np.ndarray
    region: Box

    def on_image(self, width: int, height: int) -> np.ndarray:
        """One value for each pixel of the original image; zero where the model did not look."""
        x, y, w, h = self.region
        full = np.zeros((height, width), np.float32)
        full[y : y + h, x : x + w] = cv2.resize(self.values, (w, h))
        return full

    @property
    def peak(self) -> tuple[int, int]:
        """The hottest point, as x and y in the original image."""
        rows, columns = self.values.shape
        row, column = divmod(int(self.values.argmax()), columns)
        x, y, w, h = self.region
        return x + int((column + 0.5) * w / columns), y + int((row + 0.5) * h / rows)


class Prediction(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    p_malignant: float
    probabilities: dict[str, float]
    verdict: Verdict
    uncertainty: Uncertainty
    # Before the stacker: p_malignant by each member over all views, and in each view used.
    members: dict[str, float]
    views: list[float]
    thresholds: Thresholds
    model: str
    roi: Box | None
    # With no `roi`: the box that the model drew around what it scored.
    focus: Box | None = None
    heatmap: Heatmap = Field(exclude=True)
