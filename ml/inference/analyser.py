"""From a scan to its outcome: the gate, then the model for its modality.

The worker and the `predict` command both call this, and nothing below it.
"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from ml.imaging.scan import SMALLEST_BOX, Box, Modality, Scan
from ml.inference.gate.gate import NAMES, Gate
from ml.inference.gate.reference import Reference
from ml.inference.outcome import Outcome, Status
from ml.inference.predictor import Predictor
from ml.models.bundle import Bundle


class Analyser:
    def __init__(self, bundle_dirs: Iterable[Path]) -> None:
        """Of two bundles for one modality, the later counts. Each loads when first needed."""
        bundles = map(Bundle.load, bundle_dirs)
        self._bundles = {bundle.task.modality: bundle for bundle in bundles}
        self._predictors: dict[Modality, Predictor] = {}
        references = {modality: Reference.of(b) for modality, b in self._bundles.items()}
        self._gate = Gate({modality: r for modality, r in references.items() if r})

    def analyse(
        self,
        scan: Scan,
        modality: Modality | None = None,
        roi: Box | None = None,
        force: bool = False,
    ) -> Outcome:
        """With `force`, an image that the gate refuses is scored all the same, and marked."""
        decision = self._gate.decide(scan, Modality(modality) if modality else None)
        modality, forced = decision.modality, bool(decision.refusal)
        if forced and not force:
            return Outcome(Status.REFUSED, modality, decision.refusal, decision.notes)
        if modality is None and len(self._bundles) == 1:
            [modality] = self._bundles
        if modality is None:
            return Outcome(Status.REFUSED, None, "Choose a modality to analyse this image anyway.")

        notes = (decision.refusal, *decision.notes) if forced else decision.notes
        outcome = partial(Outcome, modality=modality, notes=notes, forced=forced)
        bundle = self._bundles.get(modality)
        unrecognised = forced and bundle is not None and bundle.task.needs_roi
        if roi is None and (decision.needs_roi or unrecognised):
            return outcome(Status.NEEDS_ROI, reason="Draw a box around a mass to analyse it.")
        if bundle is None:
            return outcome(Status.NO_MODEL, reason=f"No model for {NAMES[modality]} is installed.")
        if roi and (problem := _problem_with(roi, scan)):
            return outcome(Status.REFUSED, reason=problem, forced=False)
        if modality not in self._predictors:
            self._predictors[modality] = Predictor(bundle)
        return outcome(Status.ANALYSED, prediction=self._predictors[modality].predict(scan, roi))


def _problem_with(roi: Box, scan: Scan) -> str:
    rows, columns = scan.pixels.shape[:2]
    if min(roi.w, roi.h) < SMALLEST_BOX:
        return f"The box must be at least {SMALLEST_BOX} pixels a side."
    if min(roi.x, roi.y) < 0 or roi.x + roi.w > columns or roi.y + roi.h > rows:
        return f"The box does not fit in the image, which is {columns} by {rows} pixels."
    if not roi.centred_in(scan.scan_area):
        return "The box lies outside the scan area."
    return ""
