"""Training a whole bundle: members, then the stacker on their out-of-fold predictions."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from ml.evaluation.summary import Scored, summarise
from ml.inference.gate.fitting import fit_gate
from ml.inference.uncertainty import judge, p_malignant
from ml.models.bundle import Arrays, Bundle
from ml.models.description import Evaluation, MemberSpec
from ml.models.device import fastest_placement
from ml.models.member import Member
from ml.training.examples import boxed
from ml.training.loop import Step, train_member
from ml.training.manifest import Case, check_labels
from ml.training.recipe import Recipe
from ml.training.refit import member_samples
from ml.training.retrain import named_weights, untrained_bundle
from ml.training.splits import patient_folds, training_cases
from ml.training.stacking import check_enough, fit_stacker

# Called with the stage ("fold 1 of 3" or "all cases") and the step within it.
OnStep = Callable[[str, Step], None]


@dataclass
class Build:
    """Each finished stage is kept in `checkpoints`, so an interrupted build resumes from there."""

    task: str
    cases: Sequence[Case]
    recipe: Recipe
    checkpoints: Path
    seed: int = 0
    on_step: OnStep | None = None

    def __post_init__(self) -> None:
        self.cases = training_cases(self.cases)
        self.start = untrained_bundle(self.task, self.recipe, self.seed)
        check_labels(self.cases, self.start.task)
        check_enough(self.cases, self.start.task)
        self.folds = patient_folds(self.cases, self.recipe.folds, self.seed)

    def run(self) -> Bundle:
        folds = range(len(self.folds))
        by_member = np.concatenate([self._out_of_fold(fold) for fold in folds])
        held_out = [case for fold in self._held_out for case in fold]
        bundle, samples = fit_stacker(
            self._trained(None), held_out, by_member, self.recipe.normal_weight
        )
        bundle = bundle.described(results=_cross_validated(bundle, held_out, samples))
        return fit_gate(bundle, self.cases)

    def _trained(self, fold: int | None) -> Bundle:
        """Every member, trained without the patients of `fold`, or on everyone."""
        adapters: Arrays = {}
        for spec in self.start.description.members:
            adapters |= self._kept(f"{spec.name}-adapters-{fold}", partial(self._train, spec, fold))
        return self.start.with_adapters(adapters)

    def _train(self, spec: MemberSpec, fold: int | None) -> Arrays:
        cases = [c for number, part in enumerate(self.folds) if number != fold for c in part]
        stage = "all cases" if fold is None else f"fold {fold + 1} of {len(self.folds)}"
        member = Member.of(self.start, spec).for_training(fastest_placement())
        report = partial(self.on_step, stage) if self.on_step else None
        description, schedule = self.start.description, self.recipe.schedule
        train_member(member, description, cases, schedule, seed=self.seed, on_progress=report)
        return named_weights(member)

    def _out_of_fold(self, fold: int) -> np.ndarray:
        def predict() -> Arrays:
            return {"samples": member_samples(self._trained(fold), self._held_out[fold])}

        return self._kept(f"samples-{fold}", predict)["samples"]

    @cached_property
    def _held_out(self) -> list[list[Case]]:
        """Each fold's cases, and its outlined lesions again as a reader would box them."""
        return [
            [*fold, *filter(None, (boxed(case) for case in fold if case.roi is None))]
            for fold in self.folds
        ]

    def _kept(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        listed = [[(c.path.resolve(), c.label, c.roi, c.frame) for c in f] for f in self.folds]
        inputs = f"{self.task} {self.recipe.model_dump(exclude_unset=True)} {self.seed} {listed}"
        digest = hashlib.sha256(inputs.encode()).hexdigest()[:12]
        path = self.checkpoints / f"{name}-{digest}.safetensors"
        if not path.exists():
            self.checkpoints.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part")
            save_file(compute(), unfinished)
            unfinished.replace(path)
        return load_file(path)


def _cross_validated(bundle: Bundle, cases: list[Case], samples: np.ndarray) -> list[Evaluation]:
    task, thresholds = bundle.task, bundle.description.thresholds
    assert thresholds
    scored = [
        Scored(case, float(p_malignant(drawn.mean(0), task)), *judge(drawn, task, thresholds))
        for case, drawn in zip(cases, samples, strict=True)
    ]
    groups = {
        "Out of fold, whole image": [s for s in scored if s.case.roi is None],
        "Out of fold, with a box": [s for s in scored if s.case.roi is not None],
    }
    return [summarise(name, group, task) for name, group in groups.items() if group]
