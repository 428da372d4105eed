"""DICOM's display pipeline (PS3.3 C.11): modality LUT, then VOI LUT or window, then polarity.

A linear pipeline is folded into the frame's window and the pixels stay as stored. Any other is
worked out once for each possible level, and the pixels are looked up in the result.
"""

import cv2
import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from ml.imaging.formats.dicom_values import for_frame, items, number, text, values
from ml.imaging.levels import Frame, content_ceiling, quantise

# Their values are on no fixed scale, so without a window they are shown from lowest to highest.
RELATIVE_MODALITIES = ("MR", "CT", "PT")


def display_frame(stored: np.ndarray, dataset: Dataset, index: int) -> Frame:
    photometric = text(dataset, "PhotometricInterpretation")
    if photometric == "PALETTE COLOR":
        palette = apply_color_lut(np.arange(np.iinfo(stored.dtype).max + 1), dataset)[:, :3]
        return Frame.of(np.take(palette, stored, axis=0))
    if stored.ndim == 3:
        return Frame.of(stored)

    padding = _padding(stored, dataset)
    frame = _grey_frame(stored, padding, dataset, index)
    # A MONOCHROME1 image carries the shape INVERSE too, and both mean the same one inversion.
    if photometric == "MONOCHROME1" or text(dataset, "PresentationLUTShape") == "INVERSE":
        frame = _inverted(frame)
    if padding is not None:
        return Frame(frame.pixels * ~padding, frame.window, frame.step, padding)
    return frame


def _grey_frame(
    stored: np.ndarray, padding: np.ndarray | None, dataset: Dataset, index: int
) -> Frame:
    levels, lowest, step = _unsigned(stored)
    rescale = for_frame(dataset, "PixelValueTransformationSequence", index)
    slope, intercept = (
        number(rescale, "RescaleSlope") or 1,
        number(rescale, "RescaleIntercept") or 0,
    )
    # Modality values are levels * step + offset.
    offset, step = lowest * slope + intercept, step * slope
    if modality_lut := items(dataset, "ModalityLUTSequence"):
        table, _ = _look_up(np.arange(int(levels.max()) + 1) + lowest, modality_lut[0], dataset)
        levels, offset, step = _mapped(levels, table), 0, 1
    if step < 0:
        levels, offset, step = ~levels, offset + step * np.iinfo(levels.dtype).max, -step

    voi = for_frame(dataset, "FrameVOILUTSequence", index)
    centre, width = number(voi, "WindowCenter"), number(voi, "WindowWidth") or 0
    function = text(voi, "VOILUTFunction").upper()
    voi_lut = [item for item in items(voi, "VOILUTSequence") if "LUTData" in item]
    if voi_lut or (function == "SIGMOID" and centre is not None and width > 0):
        inputs = np.arange(int(levels.max()) + 1) * step + offset
        if voi_lut:
            table, white = _look_up(inputs, voi_lut[0], dataset)
            shown = np.minimum(table / white, 1)
        else:
            shown = (1 + np.tanh(2 * (inputs - centre) / width)) / 2
        return Frame.spanning(_mapped(levels, shown * 65535), 0, 65535)

    if (
        centre is not None
        and width > 0
        and _shows(int(levels.max()) * step + offset, centre, width)
    ):
        black, white = centre - width / 2, centre + width / 2 - (function != "LINEAR_EXACT")
    elif levels.dtype == np.uint8:
        black, white = offset, offset + 255 * step
    else:
        seen = levels if padding is None or padding.all() else levels[~padding]
        black, white = int(seen.min()) * step + offset, int(seen.max()) * step + offset
        if black >= 0 and white > 63 and text(dataset, "Modality") not in RELATIVE_MODALITIES:
            black, white = 0, content_ceiling(white)
    return Frame.spanning(levels, (black - offset) / step, (white - offset) / step, step)


def _mapped(levels: np.ndarray, table: np.ndarray) -> np.ndarray:
    full = np.zeros(np.iinfo(levels.dtype).max + 1, np.uint16)
    full[: len(table)] = np.rint(table)
    return cv2.LUT(levels, full)


def _shows(highest: float, centre: float, width: float) -> bool:
    """Some derived maps state their window before the rescale, which would leave them black."""
    return highest > centre - width / 2 + width / 256


def _unsigned(stored: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Levels, with the stored value of level 0 and of each step."""
    if stored.dtype in (np.uint8, np.uint16):
        return stored, 0, 1
    if stored.dtype in (np.int8, np.int16):
        lowest = min(int(stored.min()), 0)
        return (stored.astype(np.int32) - lowest).astype(np.uint16), lowest, 1
    return quantise(stored)


def _inverted(frame: Frame) -> Frame:
    centre, width = frame.window
    highest = max(int(frame.pixels.max()), centre + width / 2)
    top = min(content_ceiling(highest), np.iinfo(frame.pixels.dtype).max)
    return Frame(top - frame.pixels, (top - centre, width), frame.step)


def _padding(stored: np.ndarray, dataset: Dataset) -> np.ndarray | None:
    ends = values(dataset, "PixelPaddingValue") + values(dataset, "PixelPaddingRangeLimit")
    if not ends or not all(isinstance(end, int) for end in ends):
        return None
    if stored.dtype == np.int16:  # Writers often give a negative value the unsigned type.
        ends = [end - 2**16 if end >= 2**15 else end for end in ends]
    return (stored >= min(ends)) & (stored <= max(ends))


def _look_up(inputs: np.ndarray, lut: Dataset, dataset: Dataset) -> tuple[np.ndarray, float]:
    """The table's output for each input, and its white level.

    pydicom's own functions wrap around when a table is longer or deeper than its input's type.
    """
    length, first, bits = lut.LUTDescriptor
    data = lut.LUTData
    if isinstance(data, bytes):
        order = ">" if dataset.original_encoding[1] is False else "<"
        data = np.frombuffer(data, "u1" if len(data) == length else f"{order}u2")
    table = np.atleast_1d(np.asarray(data, np.float64))
    if first >= 2**15 and dataset.get("PixelRepresentation") == 1:
        first -= 2**16
    # Some tables claim 16 bits and fill only 12.
    white = min(2**bits - 1, content_ceiling(table.max()))
    return table[np.clip(np.rint(inputs - first), 0, len(table) - 1).astype(int)], white
