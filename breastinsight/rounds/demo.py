"""A federation of three on one machine: a whole installation, and two bare site nodes."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from django.conf import settings

from breastinsight.registry.importing import import_cases
from breastinsight.registry.models import ModelVersion
from breastinsight.rounds import membership, sites
from breastinsight.rounds.kits import JoinFailed
from breastinsight.rounds.models import Site
from federation.processes import LOOPBACK, free_port, running
from federation.site import folder
from ml.models.tasks import TASKS
from ml.training.manifest import Case
from ml.training.splits import patient_folds, training_cases

COORDINATOR, MEMBERS = "Demo coordinator", ("Demo site B", "Demo site C")
# The coordinator also refits and validates, so it holds the most patients.
SHARES, COORDINATOR_SHARES = 5, 3
HOLDOUT_FOLDS = 4


def deal(cases: Sequence[Case]) -> list[list[Case]]:
    """The coordinator's cases, then each member's. No patient is at two sites."""
    folds = patient_folds(training_cases(cases), SHARES)
    return [[case for fold in folds[:COORDINATOR_SHARES] for case in fold], *folds[-len(MEMBERS) :]]


def found(version: ModelVersion, cases: Sequence[Case]) -> None:
    import_cases(cases, TASKS[version.task])
    port = free_port()
    membership.coordinate(None, COORDINATOR, f"{LOOPBACK}:{port}", free_port(), port)


def prepare_member(name: str, version: ModelVersion, cases: Sequence[Case]) -> folder.Site:
    holdout, *rest = patient_folds(cases, HOLDOUT_FOLDS)
    site = folder.Site(settings.DATA_DIR / "members" / name)
    site.offer(version.path, _numbered([c for fold in rest for c in fold]), _numbered(holdout))
    return site


def start_member(site: folder.Site, processes: ExitStack, alive: Callable[[], None]) -> None:
    """It joins as a hospital would, with a kit and through the gateway."""
    _, kit = sites.invite(None, site.folder.name)
    while not site.joined:
        try:
            kit.redeem(site)
        except JoinFailed:
            alive()
            time.sleep(1)
    log: Path = site.folder / "node.log"
    processes.enter_context(running(["nice", *site.command()], log))


def all_online() -> bool:
    return Site.objects.filter(online=True).count() > len(MEMBERS)


def _numbered(cases: Sequence[Case]) -> dict[str, Case]:
    return {str(number): case for number, case in enumerate(cases)}
