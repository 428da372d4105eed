"""A site's work on its own cases. Nothing else in a node imports torch, and only on first use."""

import secrets
import time
from collections.abc import Callable

import numpy as np

from federation.config import RunConfig
from federation.site.folder import Offer
from federation.storage import Adapters
from ml.models.bundle import Bundle


class TooSlow(Exception):
    pass


def train(
    offer: Offer,
    start: Bundle,
    config: RunConfig,
    round_number: int,
    on_step: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[Adapters, float]:
    """Every member's adapters after one round, anchored to `start`, and the training loss."""
    deadline = time.monotonic() + config.deadline
    from ml.training.loop import Step
    from ml.training.retrain import retrain

    members = [member.name for member in start.description.members]

    def watch(step: Step) -> None:
        if time.monotonic() > deadline:
            raise TooSlow
        on_step(members.index(step.member) * step.total + step.done, len(members) * step.total)

    entropy = secrets.randbits(128) if offer.seed is None else offer.seed
    trained = retrain(
        start,
        list(offer.cases.values()),
        epochs=config.epochs,
        seed=int(np.random.SeedSequence([entropy, round_number]).generate_state(1)[0]),
        holdout=list(offer.holdout.values()),
        on_progress=watch,
    )
    return trained.adapters, trained.loss


def score(offer: Offer, model: Bundle) -> float | None:
    """AUC on the site's holdout, to two places: more would start to describe single cases."""
    if not offer.holdout:
        return None
    from ml.training.retrain import member_auc

    auc = member_auc(model, list(offer.holdout.values()))
    return None if auc is None else round(auc, 2)
