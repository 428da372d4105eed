"""A federation cut from one data set, to see what it would achieve before hospitals take part."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from federation.alone import train_alone
from federation.config import MAX_SITES, MIN_SITES, RunConfig
from federation.coordinator.rounds import run_rounds
from federation.runs import OnProgress, Progress, RoundRecord, Run, RunFailed
from federation.simulation.local_grid import LocalGrid
from federation.simulation.network import running_coordinator, running_sites
from federation.site.folder import Site
from ml.models.bundle import Bundle
from ml.models.tasks import TASKS
from ml.training.examples import load_mask, load_scan
from ml.training.manifest import Case, ManifestError, check_labels
from ml.training.splits import patient_folds, training_cases

# Without a test split, one patient in this many is kept back to measure on.
_KEEP_ONE_IN = 4


@dataclass(frozen=True)
class Division:
    sites: list[list[Case]]
    kept_back: list[Case]


def divide(cases: Sequence[Case], task: str, sites: int, seed: int) -> Division:
    """Give each patient to one site, or keep them back. Every image is checked first."""
    if sites != 1 and not MIN_SITES <= sites <= MAX_SITES:
        raise RunFailed(
            f"Secure aggregation needs {MIN_SITES} to {MAX_SITES} sites, as either of two could "
            "work out the other's update. A single site trains alone."
        )
    check_labels(cases, TASKS[task])
    training = training_cases(cases)
    if not training:
        raise ManifestError("There is nothing to train on outside the test split.")
    for case in cases:
        load_mask(case, load_scan(case))
    kept_back = [case for case in cases if case.split == "test"]
    if not kept_back:
        kept_back, *others = patient_folds(training, _KEEP_ONE_IN, seed)
        training = [case for fold in others for case in fold]
    return Division(patient_folds(training, sites, seed) if sites > 1 else [training], kept_back)


def simulate(
    division: Division,
    start: Bundle,
    config: RunConfig,
    on_round: Callable[[RoundRecord], None],
    *,
    network: bool,
    seed: int,
) -> Bundle:
    """Run the rounds, reporting each with its AUC on the patients kept back.

    The result has the averaged adapters, under a forest that has not been refitted.
    """
    from ml.training.retrain import member_auc

    if network and len(division.sites) == 1:
        raise RunFailed("A single site trains alone, and uses no network.")
    with tempfile.TemporaryDirectory(prefix="breastinsight-simulation-") as name:
        folder = Path(name)
        run = Run.create(folder / "run", config, start)
        start.save(folder / "start")
        sites = [Site(folder / f"site-{number}") for number in range(len(division.sites))]
        for number, (site, cases) in enumerate(zip(sites, division.sites, strict=True)):
            by_id = {str(index): case for index, case in enumerate(cases)}
            site.offer(folder / "start", by_id, {}, seed=seed * MAX_SITES + number)

        def on_progress(progress: Progress) -> None:
            if progress.record:
                auc = member_auc(start.with_adapters(run.adapters()), division.kept_back)
                on_round(progress.record.model_copy(update={"auc": auc}))

        if network:
            _over_the_network(folder, sites, run, on_progress)
        elif len(sites) > 1:
            run_rounds(run, LocalGrid(sites), on_progress)
        else:
            train_alone(sites[0], run, on_progress)
        return start.with_adapters(run.adapters())


def _over_the_network(folder: Path, sites: list[Site], run: Run, on_progress: OnProgress) -> None:
    try:
        with (
            running_coordinator(folder / "coordinator") as coordinator,
            running_sites(coordinator, sites, coordinator.address),
        ):
            coordinator.conduct(run, on_progress)
    except RunFailed as error:
        # The folder is about to go, and with it the only account of what went wrong.
        for log in sorted(folder.glob("*/*.log")):
            error.add_note("\n".join([f"{log.parent.name}:", *log.read_text().splitlines()[-15:]]))
        raise
