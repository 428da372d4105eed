"""How the gate sorts the public images from their pixels alone, and how well it travels."""

from collections import Counter
from pathlib import Path

from ml.imaging.preprocess import Preprocessing
from ml.imaging.reading import read_scan
from ml.imaging.scan import Modality
from ml.inference.gate.fitting import fit_reference
from ml.inference.gate.gate import Gate
from ml.inference.gate.rebuild import BACKBONE
from ml.training.manifest import read_manifests
from ml.training.splits import training_cases

DATA = Path(__file__).parents[3] / "shared" / "data"
SAMPLE = 200


def cases_of(source):
    return training_cases(read_manifests([DATA / source / "manifest.csv"]))


def report(title, gate, source):
    cases = cases_of(source)
    decisions = [gate.decide(read_scan(c.path)) for c in cases[:: max(1, len(cases) // SAMPLE)]]
    counts = Counter(
        "refused" if d.refusal else f"{d.modality}{', needs a box' * d.needs_roi}"
        for d in decisions
    )
    print(f"{title}, {len(decisions)} of {source}: {dict(counts.most_common())}", flush=True)


def main():
    for known, new in (("busi", "bus-uclm"), ("bus-uclm", "busi")):
        reference = fit_reference(cases_of(known), Modality.ULTRASOUND, BACKBONE, Preprocessing())
        report(f"Fitted to {known}", Gate({Modality.ULTRASOUND: reference}), new)
    gate = Gate({})
    for source in ("cdd-cesm", "cbis-ddsm-masses", "breakhis"):
        report("Shipped references", gate, source)


if __name__ == "__main__":
    main()
