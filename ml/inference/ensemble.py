"""Running a bundle's members: each backbone once a view, then the cheap head many times."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from ml.imaging.preprocess import Prepared, prepare
from ml.imaging.scan import Box, Scan
from ml.inference.locator import strongest_finding
from ml.inference.views import OVERVIEW, View, mean_map
from ml.models.bundle import Bundle
from ml.models.device import Placement, fastest_placement
from ml.models.member import Member

DROPOUT_SAMPLES = 30
# The whole image keeps a say: close up, the darkest patch of a normal breast can look like a mass.
OVERVIEW_SHARE = 1 / 3


class Look(NamedTuple):
    """A part of the image, and each member's features of its first few views."""

    prepared: Prepared
    features: list[torch.Tensor]


class Framing(NamedTuple):
    # What is scored.
    prepared: Prepared
    # When the members chose that part themselves: their box, and their look at the whole image.
    focus: Box | None = None
    overview: Look | None = None


class Ensemble:
    def __init__(self, bundle: Bundle, placement: Placement | None = None) -> None:
        placement = placement or fastest_placement()
        self._preprocessing = bundle.description.preprocessing
        self._locates = bundle.task.normal_column is not None
        self.members = [
            Member.of(bundle, spec).for_inference(placement) for spec in bundle.description.members
        ]
        # Drawn once from a fixed seed, so that an image always gets the same answer.
        rng = np.random.default_rng(0)
        self._dropout_masks = []
        for member in self.members:
            keep = 1 - member.head.dropout.p
            kept = rng.random((DROPOUT_SAMPLES, member.head.linear.in_features)) < keep
            self._dropout_masks.append(torch.from_numpy(kept / keep).float())

    def frame(self, scan: Scan, roi: Box | None) -> Framing:
        """Without a reader's box, members that can tell normal tissue draw their own.

        A lesion's margin is lost when the whole image is shrunk, most of all on another scanner.
        """
        prepared = prepare(scan, self._preprocessing, roi)
        if roi is not None or not self._locates:
            return Framing(prepared)
        features = self.features(prepared.pixels, OVERVIEW)
        maps = [
            member.head.abnormality(seen).sigmoid().nan_to_num().numpy()
            for member, seen in zip(self.members, features, strict=True)
        ]
        focus = strongest_finding(mean_map(maps, prepared), prepared.region)
        return Framing(prepare(scan, self._preprocessing, focus), focus, Look(prepared, features))

    @torch.no_grad()
    def features(self, square: np.ndarray, views: Sequence[View]) -> list[torch.Tensor]:
        """Each member's (views, rows, columns, channels), on the CPU."""
        images = torch.from_numpy(np.stack([view.apply(square) for view in views]))
        return [member.backbone(images).cpu() for member in self.members]

    def samples(self, features: Sequence[torch.Tensor], overview: Look | None) -> np.ndarray:
        """(samples, members, classes). Sample i looks at view i modulo the number of views."""
        logits = self._logits(features)
        if overview:
            logits = logits.lerp(self._logits(overview.features), OVERVIEW_SHARE)
        return logits.softmax(-1).numpy()

    def _logits(self, features: Sequence[torch.Tensor]) -> torch.Tensor:
        logits = []
        for member, maps, masks in zip(self.members, features, self._dropout_masks, strict=True):
            pooled = member.head.pool(maps)[torch.arange(DROPOUT_SAMPLES) % len(maps)]
            logits.append(member.head.linear(pooled * masks))
        return torch.stack(logits, dim=1)
