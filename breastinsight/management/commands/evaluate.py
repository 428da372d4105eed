import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track

from breastinsight.management.model_command import ModelCommand
from ml.models.bundle import Bundle, shipped_bundles
from ml.training.manifest import read_manifests


class Command(ModelCommand):
    help = "Measure a bundle on labelled manifests: on their test split, where they have one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("manifests", nargs="+", type=Path, metavar="MANIFEST")
        parser.add_argument("--bundle", type=Path, metavar="DIR")
        parser.add_argument("--report", type=Path, metavar="DIR", help="write a report here")
        parser.add_argument("--json", action="store_true")
        parser.add_argument(
            "--boxes", action="store_true", help="box each lesion by its mask, as a reader would"
        )
        parser.add_argument(
            "--record", metavar="NAME", help="keep the figures in the bundle, under this name"
        )

    def handle(self, manifests: list[Path], **options: Any) -> None:
        from ml.evaluation.report import markdown_table, write_report
        from ml.evaluation.scoring import bundle_for, evaluation_cases, score_against_truth
        from ml.evaluation.summary import summarise

        cases = evaluation_cases(read_manifests(manifests), boxes=options["boxes"])
        folder = options["bundle"] or bundle_for(cases, shipped_bundles())
        bundle = Bundle.load(folder)
        if options["report"]:
            options["report"].mkdir(parents=True, exist_ok=True)

        console = Console(stderr=True)
        scoring = score_against_truth(bundle, cases)
        quiet = not console.is_terminal
        scored = list(track(scoring, "Scoring", len(cases), console=console, disable=quiet))
        evaluation = summarise(options["record"] or "These images", scored, bundle.task)

        if options["report"]:
            write_report(options["report"], bundle, evaluation, scored)
        if options["record"]:
            kept = [other for other in bundle.description.results if other.name != evaluation.name]
            bundle.described(results=(*kept, evaluation)).save(folder)
        if options["json"]:
            values = {name: figure.value for name, figure in evaluation.figures.items()}
            self.stdout.write(
                json.dumps({"model": bundle.identity, **values, **evaluation.model_dump()})
            )
        else:
            self.stdout.write(f"{bundle.identity}\n\n{markdown_table([evaluation])}")
