from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from pydantic import ValidationError

from breastinsight.management.model_command import ModelCommand
from federation.config import RunConfig, Strategy
from federation.runs import RoundRecord, RunFailed
from ml.models.bundle import Bundle, first_problem
from ml.models.tasks import TASKS
from ml.training.manifest import read_manifests


class Command(ModelCommand):
    help = "Try federated training on labelled manifests, split over simulated hospitals."

    def add_arguments(self, parser: ArgumentParser) -> None:
        simulate = parser.add_subparsers(required=True).add_parser("simulate", help=self.help)
        simulate.add_argument("manifests", nargs="+", type=Path, metavar="MANIFEST")
        simulate.add_argument("--task", required=True, choices=list(TASKS))
        simulate.add_argument("--sites", required=True, type=int, metavar="N")
        simulate.add_argument("--rounds", required=True, type=int, metavar="R")
        simulate.add_argument("--epochs", type=int, default=3, metavar="E")
        simulate.add_argument("--strategy", default="fedavg", choices=[s.value for s in Strategy])
        simulate.add_argument("--bundle", type=Path, metavar="DIR", help="start from this model")
        simulate.add_argument("--network", action="store_true", help="use real Flower processes")
        simulate.add_argument("--seed", type=int, default=0)
        simulate.add_argument("--json", action="store_true")

    def handle(self, manifests: list[Path], task: str, seed: int, **options: Any) -> None:
        from federation.simulation.simulate import divide, simulate
        from ml.training.retrain import untrained_bundle

        def show(record: RoundRecord) -> None:
            self.stdout.write(record.model_dump_json() if options["json"] else _in_words(record))
            self.stdout.flush()

        try:
            settings = {name: options[name] for name in ("rounds", "epochs", "strategy")}
            config = RunConfig(task=task, deadline=86400, **settings)
        except ValidationError as error:
            raise CommandError(f"--{first_problem(error)}") from error
        try:
            division = divide(read_manifests(manifests), task, options["sites"], seed)
            folder = options["bundle"]
            start = Bundle.load(folder) if folder else untrained_bundle(task, seed=seed)
            simulate(division, start, config, show, network=options["network"], seed=seed)
        except RunFailed as error:
            raise CommandError("\n".join([str(error), *getattr(error, "__notes__", [])])) from error


def _in_words(record: RoundRecord) -> str:
    auc = "undefined" if record.auc is None else f"{record.auc:.3f}"
    privacy = "secure aggregation" if record.secure_aggregation else "trained alone"
    return (
        f"round {record.round}: sites {record.sites}, AUC {auc}, loss {record.loss:.3f}, "
        f"{record.bytes_per_site:,} bytes a site, {record.seconds:.1f} s, {privacy}"
    )
