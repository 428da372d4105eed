"""Compiles the front end into the wheel."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class FrontEnd(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # `make setup` builds it in place
            return
        npm = shutil.which("npm")
        if npm is None:
            raise RuntimeError("Building BreastInsight from source needs Node.js 20 or newer.")
        root = Path(self.root)
        if not (root / "frontend" / "node_modules").is_dir():
            subprocess.run([npm, "ci"], cwd=root / "frontend", check=True)
        subprocess.run([npm, "run", "build"], cwd=root / "frontend", check=True)
        if not (root / "breastinsight" / "web" / "index.html").is_file():
            raise RuntimeError("The front end's build left nothing in breastinsight/web.")
        build_data["artifacts"].append("/breastinsight/web")
