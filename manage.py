#!/usr/bin/env python
import os
from pathlib import Path

from breastinsight.cli import main

if __name__ == "__main__":
    os.environ.setdefault("BREASTINSIGHT_DATA_DIR", str(Path(__file__).resolve().parent / "data"))
    main()
