"""How much one upload may hold. Each is checked from headers, before anything is decoded."""

from ml.imaging.scan import UnreadableFile

GIB = 2**30

FILE_BYTES = 4 * GIB
FRAME_PIXELS = 120_000_000
FRAME_SIDE = 30_000
FRAMES = 20_000  # In one file or one MRI series.
FILE_PIXELS = 2_000_000_000
DEFLATED_BYTES = 1 * GIB  # A deflated DICOM file is the one kind that must be unpacked in memory.

ARCHIVE_FILES = 50_000
ARCHIVE_INDEX_BYTES = 32 * 2**20
ARCHIVE_BYTES = 20 * GIB
ARCHIVE_RATIO = 500  # Unpacked to packed size, for archives that unpack to more than a GiB.
ARCHIVE_DEPTH = 3

DECODER_BYTES = 6 * GIB
DECODER_SECONDS = 300


def check_size(rows: int, columns: int, frames: int = 1) -> None:
    if min(rows, columns, frames) < 1:
        raise UnreadableFile("This file is damaged: it gives the image no size.")
    if rows * columns > FRAME_PIXELS or max(rows, columns) > FRAME_SIDE:
        raise too_large()
    if frames > FRAMES:
        raise UnreadableFile(f"This file has {frames:,} frames; the limit is {FRAMES:,}.")
    if rows * columns * frames > FILE_PIXELS:
        raise UnreadableFile(
            f"This file's frames hold more than the limit of {FILE_PIXELS // 10**6:,} megapixels."
        )


def too_large() -> UnreadableFile:
    return UnreadableFile(
        f"This image is over the limit of {FRAME_PIXELS // 10**6} megapixels"
        f" or {FRAME_SIDE:,} pixels a side."
    )
