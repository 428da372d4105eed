"""How the analysis of one image ended. Importable without torch."""

from dataclasses import dataclass
from enum import StrEnum

from ml.imaging.scan import Modality
from ml.inference.prediction import Prediction


class Status(StrEnum):
    ANALYSED = "analysed"
    NEEDS_ROI = "needs_roi"
    NO_MODEL = "no_model"
    REFUSED = "refused"


@dataclass(frozen=True)
class Outcome:
    status: Status
    modality: Modality | None = None
    reason: str = ""  # Why there is no prediction, in words for a reader.
    notes: tuple[str, ...] = ()
    forced: bool = False  # The gate refused the image, and a reader overruled it.
    prediction: Prediction | None = None
