"""Scoring labelled cases by the same path as an analysis."""

from collections.abc import Iterable

from ml.evaluation.summary import Scored
from ml.inference.prediction import Prediction
from ml.inference.predictor import Predictor
from ml.models.bundle import Bundle
from ml.training.examples import lesion_boxes, load_mask, load_scan
from ml.training.manifest import Case


def score_cases(bundle: Bundle, cases: Iterable[Case]) -> list[Prediction]:
    """Every case is scored: the input gate would hide the model's hardest images."""
    predictor = Predictor(bundle)
    return [predictor.predict(load_scan(case), case.roi) for case in cases]


def against_truth(case: Case, prediction: Prediction) -> Scored:
    mask, found = load_mask(case), None
    if mask is not None:
        px, py = prediction.heatmap.peak
        found = any(x <= px < x + w and y <= py < y + h for x, y, w, h in lesion_boxes(mask))
    return Scored(case, prediction.p_malignant, prediction.verdict, prediction.uncertainty, found)
