"""The full analysis of one image by one bundle."""

import numpy as np
import torch

from ml.imaging.scan import Box, Scan
from ml.inference.ensemble import Ensemble, Look
from ml.inference.gradcam import ensemble_heatmap, explained_columns, grad_cam
from ml.inference.prediction import Prediction
from ml.inference.uncertainty import is_settled, judge, p_malignant
from ml.inference.views import FIRST_VIEWS, VIEWS
from ml.models.bundle import Bundle, BundleError
from ml.models.device import Placement
from ml.models.stacker import calibrate, forest_probabilities


class Predictor:
    def __init__(
        self, bundle: Bundle, placement: Placement | None = None, *, all_views: bool = False
    ) -> None:
        """Unless `all_views`, an analysis stops adding views once its verdict is settled."""
        description = bundle.description
        if not (bundle.forest and description.calibration and description.thresholds):
            raise BundleError(f"The model {description.name} is not trained, so gives no result.")
        self.bundle = bundle
        self.ensemble = Ensemble(bundle, placement)
        self._calibration, self._thresholds = description.calibration, description.thresholds
        # Each count divides the number of dropout samples, so that views weigh the same.
        self._view_counts = (len(VIEWS),) if all_views else (FIRST_VIEWS, 6, len(VIEWS))

    def predict(self, scan: Scan, roi: Box | None = None) -> Prediction:
        task, members = self.bundle.task, self.ensemble.members
        prepared, focus, overview = self.ensemble.frame(scan, roi)

        used, features = 0, [torch.empty(0) for _ in members]
        for count in self._view_counts:
            more = self.ensemble.features(prepared.pixels, VIEWS[used:count])
            used, features = count, [torch.cat(pair) for pair in zip(features, more, strict=True)]
            by_member = self.ensemble.samples(features, overview)
            if not np.isfinite(by_member).all():  # the forest would turn these into a score
                raise BundleError(f"The model {self.bundle.identity} is damaged.")
            stacked = forest_probabilities(self.bundle.forest, by_member)
            samples = calibrate(stacked, self._calibration)
            if is_settled(samples, used, task, self._thresholds):
                break

        probabilities = samples.mean(0)
        verdict, uncertainty = judge(samples, task, self._thresholds)
        columns = explained_columns(probabilities, task)
        # The map covers the whole image where that was seen, so that a second lesion shows too.
        shown = overview or Look(prepared, features)
        maps = [grad_cam(m.head, f, columns) for m, f in zip(members, shown.features, strict=True)]
        unstacked = p_malignant(by_member, task)
        return Prediction(
            p_malignant=float(p_malignant(probabilities, task)),
            probabilities=dict(zip(task.classes, probabilities.tolist(), strict=True)),
            verdict=verdict,
            uncertainty=uncertainty,
            members={member.name: unstacked[:, i].mean() for i, member in enumerate(members)},
            views=[unstacked[view::used].mean() for view in range(used)],
            thresholds=self._thresholds,
            model=self.bundle.identity,
            roi=roi,
            focus=focus,
            heatmap=ensemble_heatmap(maps, shown.prepared),
        )
