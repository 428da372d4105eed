"""DICOM files: find the pixel data, and decode one frame at a time."""

import io
import logging
import warnings
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO, cast

import imagecodecs
import numpy as np
from pydicom import encaps, filereader, uid
from pydicom.dataset import FileDataset
from pydicom.pixels import as_pixel_options, get_decoder
from pydicom.tag import BaseTag

from ml.imaging import limits
from ml.imaging.formats.dicom_display import display_frame
from ml.imaging.formats.dicom_kinds import kind_without_image, unsupported_kind
from ml.imaging.formats.dicom_tags import header_of
from ml.imaging.formats.source import Source
from ml.imaging.levels import Frame
from ml.imaging.scan import UnreadableFile

PIXEL_KEYWORDS = {
    0x7FE00010: "PixelData",
    0x7FE00008: "FloatPixelData",
    0x7FE00009: "DoubleFloatPixelData",
}
# Left alone, pydicom tries GDCM first, which is slower and aborts the process on some damage.
PLUGINS = {
    uid.JPEGBaseline8Bit: "pillow",
    uid.RLELossless: "pydicom",
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "pylibjpeg"),
}
USUAL_OPTIONS = {"samples_per_pixel": 1, "planar_configuration": 0, "pixel_representation": 0}
CUT_SHORT = "This DICOM file is cut short: part of its pixel data is missing."

# pydicom's complaints quote the values of tags, which can identify the patient.
logging.getLogger("pydicom").propagate = False
warnings.filterwarnings("ignore", module=r"pydicom\.")


class DicomSource(Source):
    def __init__(self, stream: BinaryIO) -> None:
        self._pixel_element: tuple[str, str | None, int] | None = None
        if stream.read(132).find(b"DICM") == 0:  # pydicom wants a preamble before it, or neither.
            stream.seek(4)
            stream = io.BytesIO(stream.read())
        stream.seek(0)
        deflated = _check_deflated(stream)
        self.dataset = filereader.read_partial(stream, self._stop_at_pixels, force=True)
        if kind := kind_without_image(self.dataset):
            raise UnreadableFile(f"This DICOM file is {kind}, not an image.")
        try:
            self._locate_pixels(cast(BinaryIO, self.dataset.buffer) if deflated else stream)
            self.header = header_of(self.dataset)
            limits.check_size(self.header.rows, self.header.columns, self.header.frames)
        except UnreadableFile as problem:
            if kind := unsupported_kind(self.dataset):
                raise UnreadableFile(f"This is {kind}, which is not analysed. {problem}") from None
            raise

    def frame(self, index: int) -> Frame:
        self._seek_pixels()
        if not self._syntax.is_encapsulated:
            return display_frame(self._decode(self._stream, index=index), self.dataset, index)
        encoded = encaps.get_frame(self._stream, index, number_of_frames=self.header.frames)
        return display_frame(self._decode_encoded(encoded), self.dataset, index)

    def frames(self) -> Iterator[Frame]:
        for index, stored in enumerate(self.stored_frames()):
            yield display_frame(stored, self.dataset, index)

    def stored_frames(self) -> Iterator[np.ndarray]:
        """The stored values, with any YBR turned into RGB and no lookup table applied."""
        count = self.header.frames
        if not self._syntax.is_encapsulated:
            for index in range(count):
                self._seek_pixels()
                yield self._decode(self._stream, index=index)
            return
        self._seek_pixels()
        for encoded in islice(encaps.generate_frames(self._stream, number_of_frames=count), count):
            yield self._decode_encoded(encoded)
            count -= 1
        if count:
            raise UnreadableFile(CUT_SHORT)

    def _stop_at_pixels(self, tag: BaseTag, vr: str | None, length: int) -> bool:
        if tag in PIXEL_KEYWORDS:
            self._pixel_element = (PIXEL_KEYWORDS[tag], vr, length)
        return tag in PIXEL_KEYWORDS

    def _locate_pixels(self, stream: BinaryIO) -> None:
        if self._pixel_element is None:
            raise UnreadableFile(
                "This DICOM file has no pixel data: it is cut short or was saved without any."
            )
        keyword, vr, self._length = self._pixel_element
        self._stream, self._start = stream, stream.tell() + (12 if vr else 8)
        self._syntax = _transfer_syntax(self.dataset)
        stated = as_pixel_options(self.dataset, pixel_keyword=keyword, pixel_vr=vr or "OW")
        stated.pop("extended_offsets", None)
        self._options = USUAL_OPTIONS | {k: v for k, v in stated.items() if v is not None}

    def _seek_pixels(self) -> None:
        self._stream.seek(0, 2)
        available = self._stream.tell() - self._start
        if not self._syntax.is_encapsulated and min(available, self._length) < self._native_bytes():
            raise UnreadableFile(CUT_SHORT)
        self._stream.seek(self._start)

    def _native_bytes(self) -> int:
        halved = self._options["photometric_interpretation"] == "YBR_FULL_422"
        samples = 2 if halved else self._options["samples_per_pixel"]
        pixels = self.header.rows * self.header.columns * self.header.frames
        return pixels * samples * self._options["bits_allocated"] // 8

    def _decode_encoded(self, encoded: bytes) -> np.ndarray:
        name = self._syntax.name
        self._decoder()  # A video stream is to be refused as such, before it seems damaged.
        # OpenJPEG would make a blurred picture of whatever part had arrived.
        if self._syntax != uid.RLELossless and b"\xff\xd9" not in encoded[-4096:]:
            raise UnreadableFile(CUT_SHORT)
        if self._syntax == uid.JPEGExtended12Bit and self._options["bits_stored"] > 8:
            raise UnreadableFile(
                "This DICOM file is compressed as 12-bit JPEG Extended, which cannot be decoded"
                " here. Export it uncompressed, or as lossless JPEG or JPEG 2000."
            )
        try:
            if self._is_deep_grey_lossless_jpeg():
                # How most mammograms are stored. libjpeg-turbo is four times as fast as GDCM.
                frame = np.zeros((self.header.rows, self.header.columns), np.uint16)
                return imagecodecs.jpeg8_decode(encoded, out=frame)
            return self._decode(encaps.encapsulate([encoded]), index=0, number_of_frames=1)
        except (RuntimeError, ValueError):
            raise UnreadableFile(
                f"This DICOM file's pixel data ({name}) is damaged or cut short."
            ) from None

    def _is_deep_grey_lossless_jpeg(self) -> bool:
        options = self._options
        return (
            self._syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1)
            and (options["samples_per_pixel"], options["pixel_representation"]) == (1, 0)
            and options["bits_allocated"] == 16
            and options["bits_stored"] > 8
        )

    def _decode(self, data: BinaryIO | bytes, **options: Any) -> np.ndarray:
        plugin = PLUGINS.get(self._syntax, "")
        pixels, _ = self._decoder().as_array(
            data, decoding_plugin=plugin, **(self._options | options)
        )
        return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)

    def _decoder(self) -> Any:
        try:
            return get_decoder(self._syntax)
        except NotImplementedError:
            raise UnreadableFile(
                f"This DICOM file is compressed as {self._syntax.name}, which cannot be decoded"
                " here. Export it uncompressed, or as JPEG or JPEG 2000."
            ) from None


def _transfer_syntax(dataset: FileDataset) -> uid.UID:
    stated = dataset.file_meta.get("TransferSyntaxUID")
    if not stated:
        little_endian = dataset.original_encoding[1]
        return uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
    if not stated.is_transfer_syntax:
        raise UnreadableFile(
            "This DICOM file has a private or unknown transfer syntax. Export it uncompressed."
        )
    return stated


def _check_deflated(stream: BinaryIO) -> bool:
    """pydicom inflates such a file whole, so its true size is counted first."""
    filereader.read_preamble(stream, force=True)
    meta = filereader.read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    deflated = meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian
    if deflated:
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (packed := stream.read(2**14)):
            size += len(inflater.decompress(packed))
            if size > limits.DEFLATED_BYTES:
                raise UnreadableFile(
                    "This deflated DICOM file unpacks to more than the limit of"
                    f" {limits.DEFLATED_BYTES >> 30} GiB."
                )
    stream.seek(0)
    return deflated
