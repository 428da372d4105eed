"""Scoring labelled cases by the same path as an analysis."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ml.evaluation.summary import Scored
from ml.inference.prediction import Prediction
from ml.inference.predictor import Predictor
from ml.models.bundle import Bundle, BundleError
from ml.training.examples import boxed, lesion_boxes, load_mask, load_scan
from ml.training.manifest import Case, ManifestError, check_labels


def score_cases(bundle: Bundle, cases: Iterable[Case]) -> list[Prediction]:
    """Every case is scored: the input gate would hide the model's hardest images."""
    predictor = Predictor(bundle)
    return [predictor.predict(load_scan(case), case.roi) for case in cases]


def score_against_truth(bundle: Bundle, cases: Sequence[Case]) -> Iterator[Scored]:
    check_labels(cases, bundle.task)
    predictor = Predictor(bundle)
    for case in cases:
        scan = load_scan(case)
        prediction = predictor.predict(scan, case.roi)
        mask, hit = load_mask(case, scan), None
        if mask is not None:
            px, py = prediction.heatmap.peak
            inside = any(x <= px < x + w and y <= py < y + h for x, y, w, h in lesion_boxes(mask))
            hit = inside and bool(prediction.heatmap.values.any())
        yield Scored(case, prediction.p_malignant, prediction.verdict, prediction.uncertainty, hit)


def evaluation_cases(cases: Sequence[Case], *, boxes: bool = False) -> list[Case]:
    """The test split where there is one, and otherwise everything."""
    chosen = [case for case in cases if case.split == "test"] or list(cases)
    if boxes:
        chosen = list(filter(None, (case if case.roi else boxed(case) for case in chosen)))
    if not chosen:
        raise ManifestError(f"The manifests list no image{' with a mask' if boxes else ''}.")
    return chosen


def bundle_for(cases: Sequence[Case], folders: Sequence[Path]) -> Path:
    """The bundle whose input gate accepts most of a sample of the cases."""
    from ml.inference.analyser import Analyser

    sample = [(case, load_scan(case)) for case in cases[:: max(1, len(cases) // 5)]]
    for folder in folders:
        analyser = Analyser([folder])
        outcomes = (analyser.analyse(scan, case.modality, case.roi) for case, scan in sample)
        if sum(outcome.prediction is not None for outcome in outcomes) > len(sample) / 2:
            return folder
    raise BundleError("No shipped model knows images like these. Name one with --bundle.")
