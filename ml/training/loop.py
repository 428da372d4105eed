"""The one training loop, for a new model and for a federated round alike."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from ml.imaging.preprocess import prepare
from ml.models.description import Description, Schedule
from ml.models.member import Member
from ml.models.tasks import TASKS
from ml.training.augmentation import augmented
from ml.training.examples import load_mask, load_scan
from ml.training.manifest import Case

# Normal images are easy to tell, so they are drawn half as often as each other class.
NORMAL_WEIGHT = 0.5
LABEL_SMOOTHING = 0.05
WARM_UP_SHARE = 0.1
# Early stopping: how many epochs in a row may fail to improve on the holdout.
PATIENCE = 2


class Step(NamedTuple):
    member: str
    done: int
    total: int
    loss: float


OnProgress = Callable[[Step], None]


@dataclass(frozen=True)
class Trained:
    loss: float
    epochs: int


def train_member(
    member: Member,
    description: Description,
    cases: Sequence[Case],
    schedule: Schedule,
    *,
    seed: int,
    anchor: float = 0,
    holdout: Sequence[Case] = (),
    on_progress: OnProgress | None = None,
) -> Trained:
    """Train in place. With a holdout, the member ends at its best epoch there.

    `anchor` adds anchor / 2 times the squared distance from the starting weights to the loss.
    """
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    parameters = list(member.trainable().values())
    start = [parameter.detach().clone() for parameter in parameters]
    batches = math.ceil(len(cases) / schedule.batch_size)
    total = batches * schedule.epochs
    optimiser = torch.optim.AdamW(
        parameters, schedule.learning_rate, weight_decay=schedule.weight_decay
    )
    rate = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _warm_cosine(step, total))
    chances = _sampling_chances(cases)

    best_loss, best_epoch, best_weights = math.inf, 0, None
    for epoch in range(schedule.epochs):
        losses = []
        for batch in np.array_split(_draw(chances, rng), batches):
            loss = _loss(member, description, [cases[index] for index in batch], rng)
            losses.append(loss.item())
            if anchor:
                moved = sum((p - s).square().sum() for p, s in zip(parameters, start, strict=True))
                loss = loss + anchor / 2 * moved
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            rate.step()
            if on_progress:
                done = epoch * batches + len(losses)
                on_progress(Step(member.name, done, total, float(np.mean(losses))))
        if holdout:
            logits = plain_logits(member, description, holdout)
            held_loss = functional.cross_entropy(logits, _labels(holdout, description)).item()
            if held_loss < best_loss:
                best_loss, best_epoch, best_weights = held_loss, epoch, member.weights()
            elif epoch - best_epoch >= PATIENCE:
                break
    if best_weights is not None:
        member.restore(best_weights)
    return Trained(float(np.mean(losses)), epoch + 1)


@torch.no_grad()
def plain_logits(member: Member, description: Description, cases: Sequence[Case]) -> torch.Tensor:
    """One view and no dropout."""
    was_training, logits = member.training, []
    member.eval()
    for begin, end in pairwise([*range(0, len(cases), 8), len(cases)]):
        squares = [
            prepare(load_scan(case), description.preprocessing, case.roi).pixels
            for case in cases[begin:end]
        ]
        logits.append(member(torch.from_numpy(np.stack(squares))).cpu())
    member.train(was_training)
    return torch.cat(logits)


def _warm_cosine(step: int, total: int) -> float:
    return min(1, (step + 1) / (WARM_UP_SHARE * total)) * (1 + math.cos(math.pi * step / total)) / 2


def _sampling_chances(cases: Sequence[Case]) -> np.ndarray:
    """Classes are balanced, and a patient counts by the square root of their images."""
    repeats = Counter((case.patient, case.label) for case in cases)
    chances = np.array([repeats[case.patient, case.label] ** -0.5 for case in cases])
    labels = np.array([case.label for case in cases])
    for label in set(labels):
        share = NORMAL_WEIGHT if label == "normal" else 1
        chances[labels == label] *= share / chances[labels == label].sum()
    return chances / chances.sum()


def _draw(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Systematic sampling: each case comes up as near to its expected count as it can."""
    points = (np.arange(len(chances)) + rng.random()) / len(chances)
    return rng.permutation(np.searchsorted(np.cumsum(chances)[:-1], points))


def _labels(cases: Sequence[Case], description: Description) -> torch.Tensor:
    return torch.tensor([description.classes.index(case.label) for case in cases])


def _loss(
    member: Member, description: Description, cases: Sequence[Case], rng: np.random.Generator
) -> torch.Tensor:
    task = TASKS[description.task]
    examples, outlined = [], []
    for case in cases:
        scan = load_scan(case)
        mask = load_mask(case, scan)
        examples.append(
            augmented(scan, mask, case.roi, description.preprocessing, task.modality, rng)
        )
        outlined.append(mask is not None or case.label == "normal")
    images, outlines = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))

    features = member.backbone(images)
    labels = _labels(cases, description).to(features.device)
    loss = functional.cross_entropy(member.head(features), labels, label_smoothing=LABEL_SMOOTHING)
    if task.normal_column is None or not any(outlined):
        return loss
    abnormality = member.head.abnormality(features[outlined])
    return loss + _location_loss(abnormality, outlines[outlined].to(features.device))


def _location_loss(abnormality: torch.Tensor, outlines: torch.Tensor) -> torch.Tensor:
    """Teaches the head where the lesion is, which steers its pooling and the heat map."""
    cover = functional.adaptive_avg_pool2d(outlines, (abnormality.shape[1], abnormality.shape[2]))
    # A lesion smaller than one position still counts in full at its best position.
    target = cover / cover.amax((1, 2), keepdim=True).clamp(min=1e-3)
    return functional.binary_cross_entropy_with_logits(abnormality, target, weight=2 + 4 * target)
