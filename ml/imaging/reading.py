"""From a file to a scan: the one path that uploads, commands and training share."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ml.imaging.levels import fill_range
from ml.imaging.scan import Scan, UnreadableFile
from ml.imaging.scan_area import find_scan_area


def read_scan(path: Path, frame: int | None = None) -> Scan:
    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I"):
                pixels = fill_range(np.asarray(image).astype(np.uint16))
            else:
                pixels = np.asarray(image if image.mode == "L" else image.convert("RGB"))
    except OSError as error:
        raise UnreadableFile("This file is not an image that can be read.") from error
    return Scan(pixels, find_scan_area(pixels))
