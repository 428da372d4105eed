"""What a file says about itself, known before any pixel is decoded."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple


class Placement(NamedTuple):
    """Where and when one MRI slice was taken."""

    position: float | None  # Millimetres along the slice's normal.
    moment: int = 0  # The scanner's count of phases or acquisitions, if it keeps one.
    time: str = ""


@dataclass(frozen=True, repr=False)  # No repr: a traceback or log must not show the patient.
class Header:
    format: Literal["dicom", "picture", "nifti"]
    rows: int
    columns: int
    frames: int = 1
    colour: bool = False
    spacing: tuple[float, float] | None = None  # Millimetres between rows, then between columns.
    frame_ms: float | None = None

    patient_id: str = ""
    issuer: str = ""
    patient_name: str = ""
    birth_date: date | None = None
    sex: str = ""
    age: int | None = None

    study_uid: str = ""
    series_uid: str = ""
    instance_uid: str = ""
    accession: str = ""
    study_date: date | None = None
    study_description: str = ""
    series_description: str = ""
    series_number: int | None = None
    instance_number: int | None = None

    laterality: str = ""
    view: str = ""
    scanner: str = ""
    modality_tag: str = ""
    body_part: str = ""
    # Names a kind of image that can be shown but not scored, such as "a segmentation".
    unsupported: str = ""
    implant: bool = False

    # Ultrasound: x, y, width and height of each pane of tissue on the screen.
    panes: tuple[tuple[int, int, int, int], ...] = ()
    doppler: bool = False

    # MRI: the normal of the slices, and a placement for each frame.
    normal: tuple[float, ...] = ()
    placements: tuple[Placement, ...] = ()

    @property
    def is_mri(self) -> bool:
        return self.modality_tag == "MR" and not self.unsupported
