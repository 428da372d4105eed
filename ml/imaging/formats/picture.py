"""PNG, JPEG, TIFF, BMP and PGM, at 8 to 16 bits."""

import warnings
from itertools import islice, takewhile
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence

from ml.imaging import limits
from ml.imaging.formats.source import Source
from ml.imaging.header import Header
from ml.imaging.levels import Frame, content_ceiling
from ml.imaging.scan import UnreadableFile

QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that swap rows and columns.
WHITE_IS_ZERO = 0

# `limits` decides what is too large.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class PictureSource(Source):
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        try:
            self._image = image = Image.open(stream, formats=["PNG", "JPEG", "TIFF", "BMP", "PPM"])
            limits.check_size(image.height, image.width)
        except (Image.DecompressionBombError, UnreadableFile):
            raise UnreadableFile(
                f"{limits.too_large()} From a whole slide, export one field instead."
            ) from None
        # Pillow cuts 16-bit colour to its high byte, and reads deep PGM a pixel at a time.
        self._needs_opencv = image.format == "PPM" or (
            image.mode in ("RGB", "RGBA") and ";16" in str(image.tile) and image.format != "BMP"
        )
        columns, rows = image.size
        if image.format != "TIFF" and self._tag(ExifTags.Base.Orientation) in QUARTER_TURNS:
            rows, columns = columns, rows  # For TIFF, Pillow has swapped them already.
        frames = self._pages() if image.format == "TIFF" and not self._needs_opencv else 1
        limits.check_size(rows, columns, frames)
        colour = Image.getmodebase(image.mode) != "L"
        self.header = Header("picture", rows, columns, frames, colour)

    def frame(self, index: int) -> Frame:
        self._image.seek(index)
        pixels = self._decode_with_opencv() if self._needs_opencv else self._decode()
        if self._image.has_transparency_data and self._image.mode[0] != "I":
            pixels = _over_black(pixels, ImageOps.exif_transpose(self._image))
        return Frame.of(pixels)

    def _tag(self, tag: int) -> object:
        return self._image.getexif().get(tag)

    def _pages(self) -> int:
        """Pages of another size are thumbnails or pyramid levels, not frames."""
        form = (self._image.size, self._image.mode)
        pages = islice(ImageSequence.Iterator(self._image), limits.FRAMES + 1)
        count = sum(1 for _ in takewhile(lambda page: (page.size, page.mode) == form, pages))
        self._image.seek(0)
        return count

    def _decode(self) -> np.ndarray:
        image = ImageOps.exif_transpose(self._image)
        if image.mode[0] not in "IF":
            return np.asarray(image.convert("RGB" if self.header.colour else "L"))
        pixels = np.asarray(image)
        if image.mode[0] == "I" and pixels.min() >= 0 and pixels.max() < 2**16:
            pixels = pixels.astype(np.uint16)
            if self._tag(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO:
                return content_ceiling(pixels.max()) - pixels  # Pillow inverts only 8-bit TIFF.
        return pixels

    def _decode_with_opencv(self) -> np.ndarray:
        self._stream.seek(0)
        data = np.frombuffer(self._stream.read(), np.uint8)
        pixels = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
        if pixels is None:
            raise ValueError("OpenCV could not decode the file")
        return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _over_black(pixels: np.ndarray, image: Image.Image) -> np.ndarray:
    alpha = np.asarray(image.convert("RGBA").getchannel("A"))
    # Some programs leave the fourth channel zero throughout, and mean nothing by it.
    if alpha.min() == 255 or alpha.max() == 0:
        return pixels
    opacity = alpha.astype(np.float32) / 255
    return np.rint(pixels * (opacity[..., None] if pixels.ndim == 3 else opacity)).astype(
        pixels.dtype
    )
