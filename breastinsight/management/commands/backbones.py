import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from breastinsight.management.model_command import ModelCommand
from ml.models.backbones import FILES, fetch_backbone
from ml.models.bundle import Bundle, shipped_bundles


class Command(ModelCommand):
    help = "Download the pretrained backbones, and copy them out for a site with no internet."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--out", type=Path, metavar="FOLDER")
        parser.add_argument("--bundle", type=Path, action="append", metavar="DIR")

    def handle(self, out: Path | None, bundle: list[Path] | None, **options: Any) -> None:
        bundles = map(Bundle.load, [*shipped_bundles(), *(bundle or ())])
        for name in sorted({spec.backbone for b in bundles for spec in b.description.members}):
            folder = fetch_backbone(name)
            if out and folder.resolve() != (out / name).resolve():
                (out / name).mkdir(parents=True, exist_ok=True)
                for file in FILES:
                    shutil.copyfile(folder / file, out / name / file)
            self.stdout.write(f"{name} is ready")
