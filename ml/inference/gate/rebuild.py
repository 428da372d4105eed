"""Rebuild the shipped references: python -m ml.inference.gate.rebuild DATA_FOLDER"""

from argparse import ArgumentParser
from pathlib import Path

from ml.imaging.preprocess import Preprocessing
from ml.imaging.scan import Modality
from ml.imaging.series import arrange_series
from ml.inference.gate.fitting import FOLDS, fit_reference
from ml.inference.gate.reference import SHIPPED, Reference
from ml.training.manifest import Case, read_manifests
from ml.training.splits import training_cases

BACKBONE = "swin_tiny_patch4_window7_224.ms_in22k_ft_in1k"
WHOLE_MAMMOGRAM = "whole-mammogram"
KINDS = {
    "ultrasound": (Modality.ULTRASOUND, ("busi", "bus-uclm")),
    WHOLE_MAMMOGRAM: (Modality.MAMMOGRAPHY, ("cdd-cesm",)),
    "mass-crop": (Modality.MAMMOGRAPHY, ("cbis-ddsm-masses",)),
    "histopathology": (Modality.HISTOPATHOLOGY, ("breakhis",)),
    "mri": (Modality.MRI, ("breast-mri",)),
}


def rebuild(data: Path, kind: str) -> Reference:
    modality, sources = KINDS[kind]
    if modality is Modality.MRI:
        cases = _slices(data / sources[0])
    else:
        cases = training_cases(read_manifests(data / name / "manifest.csv" for name in sources))
    fitted = fit_reference(cases, modality, BACKBONE, Preprocessing())
    settings = fitted.settings.model_copy(update={"needs_roi": kind == WHOLE_MAMMOGRAM})
    return Reference(settings, fitted.arrays)


def _slices(folder: Path) -> list[Case]:
    """There is one patient, so slabs of neighbouring slices stand in for patients."""
    return [
        Case(at.path, patient=str(position * FOLDS // len(phase)))
        for phase in arrange_series(sorted(folder.rglob("*.dcm"))).phases
        for position, at in enumerate(phase)
    ]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds a folder for each public data set")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    arguments = parser.parse_args()
    for name in arguments.kinds:
        reference = rebuild(arguments.data, name)
        reference.save(SHIPPED / f"{name}.safetensors")
        print(f"{name}: limit {reference.settings.limit}", flush=True)
