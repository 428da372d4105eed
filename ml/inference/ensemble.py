"""Running a bundle's members: each backbone once a view, then the cheap head many times."""

from collections.abc import Sequence

import numpy as np
import torch

from ml.inference.views import View
from ml.models.bundle import Bundle
from ml.models.device import Placement, fastest_placement
from ml.models.member import Member

DROPOUT_SAMPLES = 30


class Ensemble:
    def __init__(self, bundle: Bundle, placement: Placement | None = None) -> None:
        placement = placement or fastest_placement()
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

    @torch.no_grad()
    def features(self, square: np.ndarray, views: Sequence[View]) -> list[torch.Tensor]:
        """Each member's (views, rows, columns, channels), on the CPU."""
        images = torch.from_numpy(np.stack([view.apply(square) for view in views]))
        return [member.backbone(images).cpu() for member in self.members]

    @torch.no_grad()
    def samples(self, features: Sequence[torch.Tensor]) -> np.ndarray:
        """(samples, members, classes). Sample i looks at view i modulo the number of views."""
        logits = []
        for member, maps, masks in zip(self.members, features, self._dropout_masks, strict=True):
            pooled = member.head.pool(maps)[torch.arange(DROPOUT_SAMPLES) % len(maps)]
            logits.append(member.head.linear(pooled * masks))
        return torch.stack(logits, dim=1).softmax(-1).numpy()
