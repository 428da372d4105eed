"""What a file's tags rule out. They can refuse an image, but never admit one by themselves."""

import re

from ml.imaging.header import Header
from ml.imaging.scan import Modality

# Scanned films and older mammograms are often tagged as plain radiography.
RADIOGRAPHS = ("CR", "DX", "RG")
MODALITIES = {
    "US": Modality.ULTRASOUND,
    **dict.fromkeys(("MG", *RADIOGRAPHS), Modality.MAMMOGRAPHY),
    **dict.fromkeys(("SM", "GM"), Modality.HISTOPATHOLOGY),
    "MR": Modality.MRI,
}
OTHER_MODALITIES = {
    "CT": "a CT image",
    "PT": "a PET image",
    "NM": "a nuclear medicine image",
    "XA": "an angiogram",
    "RF": "a fluoroscopy image",
    "ES": "an endoscopy image",
    "IVUS": "an intravascular ultrasound",
    **dict.fromkeys(("OP", "OPT"), "an eye image"),
    **dict.fromkeys(("IO", "PX"), "a dental X-ray"),
}

BREAST = re.compile(r"breas|mamm|\bmamas?\b|mamari|\bseins?\b|brust|borst|br[oö]st", re.IGNORECASE)
# Under a linear probe these look like breast, so only the tags can tell.
LOOK_ALIKES = re.compile(
    r"thyroid|\bneck|carotid|parotid|salivary|scrot|testi[sc]|testes|tendon|shoulder|groin|axilla",
    re.IGNORECASE,
)
OTHER_ORGANS = re.compile(
    r"heart|cardi|kidney|renal|liver|abdom|pelvi|obstet|fetal|prostate|stomach|colon\b"
    r"|brain|\bhead|skull|spine|knee|\bhip\b|\bhand\b|wrist|\bfoot|ankle|elbow|\bleg\b|\barm\b"
    r"|extremity|bladder|uterus|ovar|lung",
    re.IGNORECASE,
)
CHEST = re.compile("chest|thorax", re.IGNORECASE)


def tagged_modality(header: Header) -> Modality | None:
    return MODALITIES.get(header.modality_tag)


def says_breast(header: Header) -> bool:
    return bool(BREAST.search(f"{header.body_part} {_descriptions(header)}"))


def refusal_by_tags(header: Header) -> str:
    """No reason quotes a tag, as free text could identify the patient."""
    if header.unsupported:
        return f"This is {header.unsupported}, which no model here can analyse."
    if kind := OTHER_MODALITIES.get(header.modality_tag):
        return f"This is {kind}, not a breast ultrasound, mammogram, MRI or histology field."
    part = "" if BREAST.search(header.body_part) else header.body_part
    described = "" if says_breast(header) else _descriptions(header)
    # A breast scan is often filed under the chest, but a radiograph of the chest is just that.
    if header.modality_tag in RADIOGRAPHS and CHEST.search(f"{part} {described}"):
        return "The file's tags say that this is a chest X-ray, not a mammogram."
    if OTHER_ORGANS.search(part) or LOOK_ALIKES.search(f"{part} {described}"):
        return "The file's tags say that it shows another part of the body, not the breast."
    return ""


def describes_another_organ(header: Header) -> bool:
    """Descriptions are often left over from an order or a preset, so the pixels decide."""
    return not says_breast(header) and bool(OTHER_ORGANS.search(_descriptions(header)))


def _descriptions(header: Header) -> str:
    return f"{header.study_description} {header.series_description}".replace("_", " ")
