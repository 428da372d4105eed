"""Copies of images that name no patient, for export and for training.

DICOM follows the basic profile of PS3.15, whose rules come from dicom-anonymizer. Other formats
are written anew from their pixels, so that no tag, comment or thumbnail survives.
"""

import hmac
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import nibabel
import numpy as np
from dicomanonymizer import simpledicomanonymizer as profile
from PIL import Image
from pydicom import DataElement, Dataset, FileMetaDataset, dcmwrite, uid
from pydicom.tag import BaseTag

from ml.imaging.formats.dicom import DicomSource
from ml.imaging.formats.dicom_display import display_frame
from ml.imaging.formats.dicom_values import text
from ml.imaging.formats.nifti import NiftiSource
from ml.imaging.formats.opening import open_source
from ml.imaging.formats.source import Source
from ml.imaging.levels import to_grey, to_uint8
from ml.imaging.scan import UnreadableFile
from ml.imaging.scan_area import DARK, find_tissue, stated_area

PROFILE_EDITION = "dicomfields_2026c"
CURVES_AND_OVERLAYS = (0x50, 0x60)  # The high byte of their groups.
FRAMES_SAMPLED = 16
TEXT_LEVEL = 100  # Of 255. Burned-in text is brighter than this; stray echoes are not.
PIXEL_ELEMENTS = {
    "u1": ("PixelData", "OB"),
    "f4": ("FloatPixelData", "OF"),
    "f8": ("DoubleFloatPixelData", "OD"),
}


def deidentify(source: Path, target: Path, secret: bytes) -> str:
    """Write the copy and return its suffix. One secret always gives the same new identifiers."""
    with open_source(source) as opened:
        if isinstance(opened, NiftiSource):
            _write_volume(opened, target)
            return ".nii"
        outside = _outside_tissue(opened)
        if isinstance(opened, DicomSource):
            _write_dicom(opened, outside, target, secret)
            return ".dcm"
        return _write_picture(opened, outside, target)


def _clean_tags(dataset: Dataset, secret: bytes) -> None:
    """The library applies its rules only at the top level, so each nested item is visited here."""
    for tag in list(dataset.keys()):
        try:
            kept = _clean(dataset, tag, secret)
        except Exception:  # What cannot be parsed cannot be shown to be harmless.
            kept = False
        if not kept:
            del dataset[tag]


def _clean(dataset: Dataset, tag: BaseTag, secret: bytes) -> bool:
    rule = _rules().get((tag.group, tag.element))
    if rule is profile.delete or tag.is_private or tag.group >> 8 in CURVES_AND_OVERLAYS:
        return False
    element = dataset[tag]
    if element.VR == "SQ":
        if rule not in (None, profile.delete_or_empty_or_replace_UID):
            element.clear()
        for item in element.value:
            _clean_tags(item, secret)
    elif element.VR == "UI":
        _remap(element, secret)
    elif rule and not element.is_empty:
        rule(dataset, tag)
    return bool(element.keyword) and element.VR != "UN"


@cache
def _rules() -> dict[tuple[int, ...], Any]:
    return profile.initialize_actions(PROFILE_EDITION)


def _pseudonym(value: str, secret: bytes) -> bytes:
    return hmac.digest(secret, value.encode(), "sha256")[:16]


def _remap(element: DataElement, secret: bytes) -> None:
    """By keyed hash, where the library would draw at random and forget when its process ends."""
    if element.is_empty or element.keyword.endswith("ClassUID"):
        return
    element.value = [
        f"2.25.{int.from_bytes(_pseudonym(old, secret))}" if uid.UID(old).is_private else old
        for old in (element.value if element.VM > 1 else [element.value])
    ]


def _outside_tissue(source: Source) -> np.ndarray:
    """True where every frame is to be blanked."""
    header = source.header
    outside = np.zeros((header.rows, header.columns), bool)
    if header.is_mri and not _is_screen_capture(source):
        return outside  # A reconstructed slice is scan from edge to edge.
    step = -(-header.frames // FRAMES_SAMPLED)
    sampled = (source.frame(index).windowed() for index in range(0, header.frames, step))
    brightest = np.maximum.reduce([to_uint8(to_grey(pixels)) for pixels in sampled])
    area = find_tissue(brightest, stated_area(header))
    if area is None:
        raise UnreadableFile(
            "No scan area was found in this image, so its burned-in text cannot be removed."
        )
    outside[:] = True
    area.crop(outside)[:] = _loose_marks(area.crop(brightest))
    return outside


def _is_screen_capture(source: Source) -> bool:
    dataset = source.dataset if isinstance(source, DicomSource) else Dataset()
    return (
        text(dataset, "SOPClassUID").startswith(uid.SecondaryCaptureImageStorage)
        or "SECONDARY" in text(dataset, "ImageType").upper()
        or text(dataset, "BurnedInAnnotation").upper() == "YES"  # Only its NO is not believed.
    )


def _loose_marks(grey: np.ndarray) -> np.ndarray:
    """Small bright shapes on black: text in the corners that a fan or a breast leaves free."""
    lit = cv2.dilate((grey > DARK).astype(np.uint8), np.ones((3, 3), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(lit)
    shapes = np.asarray(labels, np.int32)
    small = stats[:, cv2.CC_STAT_AREA] < 0.02 * grey.size
    bright = np.bincount(shapes[grey > TEXT_LEVEL], minlength=count) > 0
    marks = (small & bright)[shapes].astype(np.uint8)
    # An echo inside a cyst looks the same, and is a finding.
    tissue, _ = cv2.findContours(lit * ~small[shapes], cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if tissue:
        cv2.fillConvexPoly(marks, cv2.convexHull(np.concatenate(tissue)), [0])
    return marks > 0


def _write_picture(source: Source, outside: np.ndarray, target: Path) -> str:
    def pages() -> Iterator[Image.Image]:
        for frame in source.frames():
            pixels = frame.windowed().copy()
            pixels[outside] = 0
            yield Image.fromarray(pixels)

    first, *others = pages()
    if others:
        first.save(target, "TIFF", save_all=True, append_images=others)
        return ".tif"
    first.save(target, "PNG", compress_level=1)
    return ".png"


def _write_volume(source: NiftiSource, target: Path) -> None:
    volume = source.volume
    fresh = nibabel.Nifti1Image(np.asanyarray(volume.dataobj), volume.affine, dtype="compat")
    fresh.header.set_xyzt_units(*volume.header.get_xyzt_units())
    with target.open("wb") as stream:
        fresh.to_stream(stream)


def _write_dicom(source: DicomSource, outside: np.ndarray, target: Path, secret: bytes) -> None:
    header, dataset = source.header, source.dataset
    with tempfile.TemporaryFile() as pixel_data:  # A long cine need not fit in memory.
        for index, stored in enumerate(source.stored_frames()):
            blanked = stored.astype(stored.dtype.newbyteorder("<"))
            blanked[outside] = _darkest(stored, dataset, index)
            pixel_data.write(blanked.tobytes())
        pixel_data.write(b"\0" * (pixel_data.tell() % 2))
        pixel_data.seek(0)

        _clean_tags(dataset, secret)
        if header.patient_id:  # Kept apart, so that a copy can still be split by patient.
            dataset.PatientID = _pseudonym(f"{header.issuer}|{header.patient_id}", secret).hex()
        _mark_as_cleaned(dataset)
        _describe_pixels(dataset, blanked, pixel_data)
        fresh = Dataset()  # With neither the old preamble nor the old file meta.
        fresh.update(dataset)
        fresh.file_meta = FileMetaDataset()
        fresh.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        fresh.setdefault("SOPClassUID", uid.SecondaryCaptureImageStorage)
        fresh.setdefault("SOPInstanceUID", uid.generate_uid(None))
        dcmwrite(target, fresh, enforce_file_format=True)


def _darkest(stored: np.ndarray, dataset: Dataset, index: int) -> np.ndarray:
    """The stored value that shows darkest, which with a palette or inversion is not zero."""
    shown = to_grey(display_frame(stored, dataset, index).pixels)
    return stored[np.unravel_index(shown.argmin(), shown.shape)]


def _mark_as_cleaned(dataset: Dataset) -> None:
    method = Dataset()
    method.CodeValue, method.CodingSchemeDesignator = "113100", "DCM"
    method.CodeMeaning = "Basic Application Confidentiality Profile"
    dataset.PatientIdentityRemoved = "YES"
    dataset.DeidentificationMethodCodeSequence = [method]
    dataset.DeidentificationMethod = "PS3.15 basic profile; pixels outside the scan area blanked"


def _describe_pixels(dataset: Dataset, frame: np.ndarray, pixel_data: Any) -> None:
    """The copy is uncompressed and little endian, whatever the original was."""
    if dataset.original_encoding[1] is False:
        for element in dataset.iterall():
            if element.VR == "OW" and element.value:
                element.value = np.frombuffer(element.value, "u2").byteswap().tobytes()
    if frame.ndim == 3:
        dataset.PhotometricInterpretation, dataset.PlanarConfiguration = "RGB", 0
    for keyword in ("ExtendedOffsetTable", "ExtendedOffsetTableLengths"):
        dataset.pop(keyword, None)
    dataset.BitsAllocated = 8 * frame.itemsize
    keyword, vr = PIXEL_ELEMENTS.get(frame.dtype.str[1:], ("PixelData", "OW"))
    dataset.add_new(keyword, vr, pixel_data)
