"""The figures that describe a model on a set of cases, each with its interval."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ml.evaluation.metrics import calibration_error, lesion_auc, patient_bootstrap, wilson
from ml.inference.prediction import Uncertainty, Verdict
from ml.models.description import Evaluation, Figure
from ml.models.tasks import Task
from ml.training.manifest import Case

FIGURE_TITLES = {
    "auc": "AUC, malignant against benign",
    "sensitivity": "Cancers called suspicious",
    "specificity": "Benign lesions not called suspicious",
    "cancers_at_low_suspicion": "Cancers called low suspicion",
    "benign_at_low_suspicion": "Benign lesions called low suspicion",
    "normal_called_suspicious": "Normal images called suspicious",
    "marked_for_review": "Images marked for review",
    "calibration_error": "Calibration error of p_malignant",
    "peak_in_lesion": "Heat-map peak inside a lesion's box",
}


class Scored(NamedTuple):
    case: Case
    p_malignant: float
    verdict: Verdict
    uncertainty: Uncertainty
    # None when there is no outline or no heat map to compare.
    peak_in_lesion: bool | None = None


def summarise(name: str, scored: Sequence[Scored], task: Task) -> Evaluation:
    """Figures that these cases cannot give, such as an AUC with no cancer, are left out."""
    labels = np.array([s.case.label for s in scored])
    patients = [s.case.patient for s in scored]
    p = np.array([s.p_malignant for s in scored])
    malignant = np.isin(labels, task.malignant)
    benign = ~malignant & (labels != "normal")
    suspicious = np.array([s.verdict is Verdict.SUSPICIOUS for s in scored])
    low = np.array([s.verdict is Verdict.LOW_SUSPICION for s in scored])
    peaks = np.array([s.peak_in_lesion for s in scored], float)

    def figure(statistic: Callable[[np.ndarray], float | None]) -> Figure | None:
        value = statistic(np.arange(len(scored)))
        interval = patient_bootstrap(statistic, patients)
        if value is None or interval is None:
            return None
        return Figure(value=round(value, 4), low=round(interval[0], 4), high=round(interval[1], 4))

    def share(happened: np.ndarray, among: np.ndarray) -> Figure | None:
        found = figure(lambda i: happened[i][among[i]].mean() if among[i].any() else None)
        if found is None:
            return None
        # A bootstrap of a rare event is too narrow: with none seen, it has no width at all.
        least, most = np.round(wilson(happened[among].sum(), among.sum()), 4)
        return Figure(value=found.value, low=min(found.low, least), high=max(found.high, most))

    reviewed = np.array([s.uncertainty.needs_review for s in scored])
    figures = {
        "auc": figure(lambda i: lesion_auc(labels[i], p[i], task)),
        "sensitivity": share(suspicious, malignant),
        "specificity": share(~suspicious, benign),
        "cancers_at_low_suspicion": share(low, malignant),
        "benign_at_low_suspicion": share(low, benign),
        "normal_called_suspicious": share(suspicious, labels == "normal"),
        "marked_for_review": share(reviewed, np.ones(len(scored), bool)),
        "calibration_error": figure(lambda i: calibration_error(malignant[i], p[i])),
        "peak_in_lesion": share(peaks == 1, ~np.isnan(peaks)),
    }
    return Evaluation(
        name=name,
        images=len(scored),
        patients=len(set(patients)),
        figures={key: found for key, found in figures.items() if found},
    )
