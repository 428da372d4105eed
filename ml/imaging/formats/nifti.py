"""NIfTI volumes, plain or gzipped, taken to be MRI. A fourth axis holds the phases."""

import gzip
import logging
from math import prod
from typing import BinaryIO, cast

import nibabel
import numpy as np

from ml.imaging import limits
from ml.imaging.formats.source import Source
from ml.imaging.header import Header, Placement
from ml.imaging.levels import Frame
from ml.imaging.scan import UnreadableFile

MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
# By the world axis (right, anterior, superior) that slices are stacked along: the world axis and
# direction that run down the screen, then across it, as radiologists expect them.
SCREEN_AXES = {0: ((2, -1), (1, -1)), 1: ((2, -1), (0, -1)), 2: ((1, -1), (0, -1))}

logging.getLogger("nibabel.global").disabled = True


class NiftiSource(Source):
    def __init__(self, stream: BinaryIO) -> None:
        zipped = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        self.volume = _open(cast(BinaryIO, gzip.GzipFile(fileobj=stream)) if zipped else stream)
        shape = self.volume.shape
        if not 2 <= len(shape) <= 4 or self.volume.get_data_dtype().kind not in "uif":
            raise UnreadableFile("This NIfTI file is not a greyscale volume of up to four axes.")
        self._slices = prod(shape[2:3])

        first, second, stacked = nibabel.io_orientation(self.volume.affine).astype(int)
        down, across = SCREEN_AXES[stacked[0]]
        self._transposed = first[0] != down[0]
        rows, columns = (second, first) if self._transposed else (first, second)
        self._flips = np.s_[:: rows[1] * down[1], :: columns[1] * across[1]]

        order = (1, 0) if self._transposed else (0, 1)
        size = [int(shape[axis]) for axis in order]
        frames = int(prod(shape[2:]))
        limits.check_size(size[0], size[1], frames)
        unit = MILLIMETRES.get(self.volume.header.get_xyzt_units()[0], 1.0)
        zooms = [float(self.volume.header.get_zooms()[axis]) * unit for axis in order]
        self.header = Header(
            "nifti",
            size[0],
            size[1],
            frames,
            spacing=(zooms[0], zooms[1]) if all(0 < zoom < np.inf for zoom in zooms) else None,
            modality_tag="MR",
            placements=tuple(
                Placement(index % self._slices, index // self._slices) for index in range(frames)
            ),
        )

    def frame(self, index: int) -> Frame:
        phase, position = divmod(index, self._slices)
        where = np.s_[:, :, position, phase][: len(self.volume.shape)]
        plane = np.asarray(self.volume.dataobj[where], np.float64)
        return Frame.of(np.ascontiguousarray((plane.T if self._transposed else plane)[self._flips]))


def _open(stream: BinaryIO) -> nibabel.Nifti1Image:
    start = stream.read(540)
    stream.seek(0)
    if start[344:347] == b"n+1":
        return nibabel.Nifti1Image.from_stream(stream)  # type: ignore[arg-type]
    if start[4:7] == b"n+2":
        return nibabel.Nifti2Image.from_stream(stream)  # type: ignore[arg-type]
    raise UnreadableFile(
        "This file is not a whole NIfTI volume. Send .nii or .nii.gz, or pack other files as ZIP."
    )
