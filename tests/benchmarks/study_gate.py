"""How the shipped gate sorts the public images, from their pixels alone."""

import sys
from collections import Counter
from pathlib import Path

from ml.imaging.reading import read_scan
from ml.inference.gate.gate import Gate
from ml.training.manifest import read_manifests
from ml.training.splits import training_cases

DATA = Path(__file__).parents[3] / "shared" / "data"
SOURCES = ("busi", "bus-uclm", "cdd-cesm", "cbis-ddsm-masses", "breakhis", "breast-usg")
SAMPLE = 128


def main():
    gate = Gate({})
    for source in sys.argv[1:] or SOURCES:
        cases = read_manifests([DATA / source / "manifest.csv"])
        cases = cases if source == "breast-usg" else training_cases(cases)
        decisions = [gate.decide(read_scan(c.path)) for c in cases[:: max(1, len(cases) // SAMPLE)]]
        counts = Counter(
            "refused" if d.refusal else f"{d.modality}{', needs a box' * d.needs_roi}"
            for d in decisions
        )
        print(f"{source}, {len(decisions)} images: {dict(counts.most_common())}", flush=True)


if __name__ == "__main__":
    main()
