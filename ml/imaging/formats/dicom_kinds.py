"""Names for the kinds of DICOM object that are never scored."""

import re

from pydicom import Dataset, uid

from ml.imaging.formats.dicom_values import number, text

STORAGE = "1.2.840.10008.5.1.4.1.1."
# By SOP class, or by the root that a family of classes shares. The first match counts.
WITHOUT_IMAGE = {
    uid.MediaStorageDirectoryStorage: "a disc's index (DICOMDIR; send its whole folder)",
    uid.EncapsulatedPDFStorage: "a PDF document",
    f"{STORAGE}104.": "a document",
    f"{STORAGE}88.": "a structured report",
    f"{STORAGE}11.": "a presentation state",
    f"{STORAGE}9.": "a waveform",
    uid.SurfaceSegmentationStorage: "a surface segmentation",
    uid.RTStructureSetStorage: "a segmentation (a radiotherapy structure set)",
    uid.MRSpectroscopyStorage: "an MR spectrum",
}
TOMOSYNTHESIS_CLASSES = f"{STORAGE}13.1."


def kind_without_image(dataset: Dataset) -> str:
    sop_class = _sop_class(dataset)
    return next((kind for root, kind in WITHOUT_IMAGE.items() if sop_class.startswith(root)), "")


def unsupported_kind(dataset: Dataset) -> str:
    sop_class, modality = _sop_class(dataset), text(dataset, "Modality").upper()
    if modality == "SEG" or sop_class.startswith(f"{STORAGE}66."):
        return "a segmentation"
    if sop_class == uid.VLWholeSlideMicroscopyImageStorage:
        return "a whole-slide image"
    if _is_tomosynthesis(dataset, sop_class, modality):
        return "a tomosynthesis image"
    if sop_class == uid.DigitalMammographyXRayImageStorageForProcessing or (
        modality == "MG" and text(dataset, "PresentationIntentType").upper() == "FOR PROCESSING"
    ):
        return "a For Processing (raw) mammogram"
    return ""


def _sop_class(dataset: Dataset) -> str:
    meta = getattr(dataset, "file_meta", Dataset())
    return text(dataset, "SOPClassUID") or text(meta, "MediaStorageSOPClassUID")


def _is_tomosynthesis(dataset: Dataset, sop_class: str, modality: str) -> bool:
    if sop_class.startswith(TOMOSYNTHESIS_CLASSES):
        return True
    if modality != "MG":
        return False
    said = text(dataset, "ImageType")
    if sop_class == uid.SecondaryCaptureImageStorage:
        # Only here: the ordinary views of a combined exam also have "tomo" in their description.
        said += " " + text(dataset, "SeriesDescription")
    return (number(dataset, "NumberOfFrames") or 1) > 1 or bool(re.search("(?i)tomo", said))
