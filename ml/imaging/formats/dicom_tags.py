"""From DICOM attributes to a Header."""

import re

import numpy as np
from pydicom import Dataset

from ml.imaging.formats.dicom_kinds import unsupported_kind
from ml.imaging.formats.dicom_values import day, for_frame, items, number, numbers, text
from ml.imaging.header import Header, Placement
from ml.imaging.limits import FRAMES

# SNOMED CT codes, and the older SNOMED RT ones.
VIEW_CODES = {
    "CC": ("399162004", "R-10242"),
    "MLO": ("399368009", "R-10226"),
    "ML": ("399260004", "R-10224"),
    "LM": ("399352003", "R-10228"),
    "XCCL": ("399192008", "R-1024A"),
    "XCCM": ("399101009", "R-1024B"),
}
UNITS_A_YEAR = {"D": 365, "W": 52, "M": 12, "Y": 1, "": 1}
OLDEST = 125  # Beyond it, the birth date is a placeholder.
# Values in the ultrasound regions sequence.
TWO_DIMENSIONAL, CENTIMETRES, TISSUE = 1, 3, 1
DOPPLER_DATA = (2, 3, 4)


def header_of(dataset: Dataset) -> Header:
    modality = text(dataset, "Modality").upper()
    frames = int(number(dataset, "NumberOfFrames") or 1)
    panes = _panes(dataset)
    normal = _normal(dataset) if modality == "MR" else ()
    placed = range(min(frames, FRAMES) if modality == "MR" else 0)
    regions = items(dataset, "SequenceOfUltrasoundRegions")
    return Header(
        "dicom",
        rows=int(number(dataset, "Rows") or 0),
        columns=int(number(dataset, "Columns") or 0),
        frames=frames,
        colour=not text(dataset, "PhotometricInterpretation").startswith("MONO"),
        spacing=_pane_spacing(panes) or _spacing(dataset),
        frame_ms=number(dataset, "FrameTime"),
        patient_id=text(dataset, "PatientID"),
        issuer=text(dataset, "IssuerOfPatientID"),
        patient_name=text(dataset, "PatientName"),
        birth_date=day(dataset, "PatientBirthDate"),
        sex=text(dataset, "PatientSex").upper()[:1],
        age=_age(dataset),
        study_uid=text(dataset, "StudyInstanceUID"),
        series_uid=text(dataset, "SeriesInstanceUID"),
        instance_uid=text(dataset, "SOPInstanceUID"),
        accession=text(dataset, "AccessionNumber"),
        study_date=day(dataset, "StudyDate"),
        study_description=text(dataset, "StudyDescription"),
        series_description=text(dataset, "SeriesDescription"),
        series_number=_ordinal(dataset, "SeriesNumber"),
        instance_number=_ordinal(dataset, "InstanceNumber"),
        laterality=_laterality(dataset),
        view=_view(dataset),
        scanner=f"{text(dataset, 'Manufacturer')} {text(dataset, 'ManufacturerModelName')}".strip(),
        modality_tag=modality,
        body_part=_body_part(dataset),
        unsupported=unsupported_kind(dataset),
        implant=text(dataset, "BreastImplantPresent").upper() == "YES",
        panes=tuple(panes),
        doppler=any(number(region, "RegionDataType") in DOPPLER_DATA for region in regions),
        normal=normal,
        placements=tuple(_placement(dataset, index, normal) for index in placed),
    )


def _ordinal(dataset: Dataset, keyword: str) -> int | None:
    value = number(dataset, keyword)
    return int(value) if value is not None and abs(value) < 2**31 else None


def _age(dataset: Dataset) -> int | None:
    born, seen = day(dataset, "PatientBirthDate"), day(dataset, "StudyDate")
    stated = re.fullmatch(r"(\d{1,3})([DWMY]?)", text(dataset, "PatientAge").upper())
    if stated and int(stated[1]):
        return int(stated[1]) // UNITS_A_YEAR[stated[2]]
    if born and seen and born < seen and seen.year - born.year <= OLDEST:
        return seen.year - born.year - ((seen.month, seen.day) < (born.month, born.day))
    return None


def _laterality(dataset: Dataset) -> str:
    side = (
        text(dataset, "ImageLaterality")
        or text(for_frame(dataset, "FrameAnatomySequence"), "FrameLaterality")
        or text(dataset, "Laterality")
    ).upper()[:1]
    return side if side in ("L", "R", "B") else ""


def _view(dataset: Dataset) -> str:
    codes = {text(item, "CodeValue") for item in items(dataset, "ViewCodeSequence")}
    coded = (view for view, known in VIEW_CODES.items() if codes.intersection(known))
    return next(coded, "") or text(dataset, "ViewPosition").upper()


def _body_part(dataset: Dataset) -> str:
    regions = items(for_frame(dataset, "FrameAnatomySequence"), "AnatomicRegionSequence")
    coded = " ".join(text(region, "CodeMeaning") for region in regions)
    return (text(dataset, "BodyPartExamined") or coded).upper()


def _spacing(dataset: Dataset) -> tuple[float, float] | None:
    spacing = numbers(for_frame(dataset, "PixelMeasuresSequence"), "PixelSpacing")
    if not spacing:
        # Measured at the detector, where the breast's shadow is larger than the breast.
        factor = number(dataset, "EstimatedRadiographicMagnificationFactor") or 1
        spacing = [side / factor for side in numbers(dataset, "ImagerPixelSpacing")]
    return (spacing[0], spacing[1]) if len(spacing) == 2 and min(spacing) > 0 else None


def _panes(dataset: Dataset) -> dict[tuple[int, int, int, int], Dataset]:
    """The 2D regions, tissue before colour flow. None if the image was resized after them."""
    rows, columns = int(number(dataset, "Rows") or 0), int(number(dataset, "Columns") or 0)
    flat = [
        region
        for region in items(dataset, "SequenceOfUltrasoundRegions")
        if number(region, "RegionSpatialFormat") == TWO_DIMENSIONAL
    ]
    panes = {}
    for region in [r for r in flat if number(r, "RegionDataType") == TISSUE] or flat:
        left, top, right, bottom = (
            int(number(region, f"RegionLocation{corner}") or 0)
            for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")
        )
        if not (0 <= left < right <= columns and 0 <= top < bottom <= rows):
            return {}
        panes[left, top, min(right + 1, columns) - left, min(bottom + 1, rows) - top] = region
    return panes


def _pane_spacing(panes: dict[tuple[int, int, int, int], Dataset]) -> tuple[float, float] | None:
    """Panes at different depths have no one spacing."""
    scales = {
        (
            10 * abs(number(region, "PhysicalDeltaY") or 0),
            10 * abs(number(region, "PhysicalDeltaX") or 0),
        )
        for region in panes.values()
        if number(region, "PhysicalUnitsXDirection") == CENTIMETRES
    }
    return next((scale for scale in scales if len(scales) == 1 and min(scale) > 0), None)


def _normal(dataset: Dataset) -> tuple[float, ...]:
    cosines = numbers(for_frame(dataset, "PlaneOrientationSequence"), "ImageOrientationPatient")
    return tuple(np.cross(cosines[:3], cosines[3:]).tolist()) if len(cosines) == 6 else ()


def _placement(dataset: Dataset, index: int, normal: tuple[float, ...]) -> Placement:
    corner = numbers(for_frame(dataset, "PlanePositionSequence", index), "ImagePositionPatient")
    content = for_frame(dataset, "FrameContentSequence", index)
    moment = (
        number(content, "TemporalPositionIndex")
        or number(dataset, "TemporalPositionIdentifier")
        or number(dataset, "AcquisitionNumber")
    )
    return Placement(
        float(np.dot(corner, normal))
        if normal and len(corner) == 3
        else number(dataset, "SliceLocation"),
        int(moment or 0),
        text(content, "FrameAcquisitionDateTime") or text(dataset, "AcquisitionTime"),
    )
