"""What a reader should know about an image beside its result."""

import re

import numpy as np

from ml.imaging.header import Header
from ml.imaging.scan import Modality
from ml.inference.gate import signs, tags

DOPPLER = "Doppler is shown. The model learned from greyscale, and colour hides the tissue below."
SPLIT_SCREEN = "This is a split screen, read as one image. Draw a box on the finding in one pane."
IMPLANT = "The file notes a breast implant. The model was not trained on implants."
OTHER_ORGAN = "The file's description names another organ. Check that this is the breast."


def notes_on(
    header: Header, frame: int, small: np.ndarray, modality: Modality | None
) -> tuple[str, ...]:
    ultrasound = modality is Modality.ULTRASOUND
    described = f"{header.study_description} {header.series_description}"
    applies = {
        f"This is frame {frame + 1} of {header.frames}.": header.frames > 1 and not header.is_mri,
        DOPPLER: ultrasound and (header.doppler or signs.shows_flow(small)),
        SPLIT_SCREEN: ultrasound and (len(header.panes) > 1 or signs.is_split(small)),
        IMPLANT: header.implant or re.search("implant|prosthe", described, re.IGNORECASE),
        OTHER_ORGAN: tags.describes_another_organ(header),
    }
    return tuple(note for note, holds in applies.items() if holds)
