"""Find the part of a screen capture that shows tissue.

Bright speckle marks the inside of the scan. Each edge then moves outwards until it meets a line of
one flat colour. Shadowed tissue is dark but not flat, so it stays in; banners and text lie beyond
the first flat line, so they stay out. A scan is given the same area with or without a frame.
"""

import cv2
import numpy as np

from ml.imaging.header import Header
from ml.imaging.levels import to_grey, to_uint8
from ml.imaging.scan import Box

SEED_SIDE = 512  # Speckle is looked for on a sample of about this many pixels a side.
DARK = 12  # Of 255.
FLAT_TOLERANCE = 1  # Grey levels either side of a line's median.
FLAT_SHARE = 0.96
CLIFF = 0.2  # What is left of the brightness two rows further in.
LINES_AT_ONCE = 32
POINTS_A_LINE = 600


def stated_area(header: Header) -> Box:
    """All the panes that the scanner declares. Many take in its side text, so search inside."""
    if not header.panes:
        return Box(0, 0, header.columns, header.rows)
    panes = np.array(header.panes)
    left, top = panes[:, :2].min(axis=0).tolist()
    right, bottom = (panes[:, :2] + panes[:, 2:]).max(axis=0).tolist()
    return Box(left, top, right - left, bottom - top)


def find_scan_area(pixels: np.ndarray, within: Box | None = None) -> Box:
    """The tissue's box or, where none is seen, all that was searched."""
    outer = within or Box(0, 0, pixels.shape[1], pixels.shape[0])
    return find_tissue(pixels, outer) or outer


def find_tissue(pixels: np.ndarray, outer: Box) -> Box | None:
    grey = to_uint8(to_grey(outer.crop(pixels)))
    step = max(1, round(max(grey.shape) / SEED_SIDE))
    # In a picture enlarged by repeating its pixels, only a coarser sample shows the speckle.
    seed = next(filter(None, (_speckled_part(grey, step * zoom) for zoom in (1, 2, 3, 4))), None)
    if seed is None:
        return None
    found = _grow(grey, seed)
    means = found.crop(grey).mean(axis=1)
    above, below = _rows_beyond_cliff(means), _rows_beyond_cliff(means[::-1])
    if above or below:  # Search again without them, as a banner may have led the sides astray.
        rows = outer._replace(y=outer.y + found.y + above, h=found.h - above - below)
        return find_tissue(pixels, rows)
    return Box(outer.x + found.x, outer.y + found.y, found.w, found.h)


def _speckled_part(grey: np.ndarray, step: int) -> Box | None:
    sample = np.ascontiguousarray(grey[::step, ::step])
    # Wider than a line of text or a grey-scale bar, so that neither survives the erosion.
    side = max(3, min(sample.shape) // 14) | 1
    varies = cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
    speckle = (varies & (sample > DARK)).astype(np.uint8) * 255
    dense = cv2.blur(speckle, (side // 2 | 1,) * 2) > 0.7 * 255
    core = cv2.erode(dense.astype(np.uint8), np.ones((side, side), np.uint8), borderValue=0)
    count, _, stats, _ = cv2.connectedComponentsWithStats(core)
    if count == 1:
        return None
    # A cyst, a shadow or a split screen cuts the speckle into several large pieces.
    areas = stats[1:, cv2.CC_STAT_AREA]
    pieces = stats[1:][areas >= 0.1 * areas.max()]
    left, top = pieces[:, :2].min(axis=0) * step
    right, bottom = ((pieces[:, :2] + pieces[:, 2:4]).max(axis=0) - 1) * step + 1
    return Box(int(left), int(top), int(right - left), int(bottom - top))


def _grow(grey: np.ndarray, box: Box) -> Box:
    while True:
        left, top, right, bottom = box.x, box.y, box.x + box.w, box.y + box.h
        left -= _lines_until_flat(grey[top:bottom, :left].T[::-1])
        right += _lines_until_flat(grey[top:bottom, right:].T)
        top -= _lines_until_flat(grey[:top, left:right][::-1])
        bottom += _lines_until_flat(grey[bottom:, left:right])
        grown = Box(left, top, right - left, bottom - top)
        if grown == box:
            return box
        box = grown


def _rows_beyond_cliff(means: np.ndarray) -> int:
    """JPEG ringing leaves no flat row in a narrow gap, but tissue never drops to black at once."""
    outer = means[: len(means) // 4]
    cliffs = np.flatnonzero((outer[2:] > 2 * DARK) & (outer[:-2] < CLIFF * outer[2:]))
    return int(cliffs[-1]) + 1 if len(cliffs) and cliffs[-1] > 2 else 0


def _lines_until_flat(lines: np.ndarray) -> int:
    lines = lines[:, :: max(1, lines.shape[1] // POINTS_A_LINE)]
    for start in range(0, len(lines), LINES_AT_ONCE):
        block = lines[start : start + LINES_AT_ONCE].astype(np.int16)
        median = np.partition(block, block.shape[1] // 2, axis=1)[:, [block.shape[1] // 2]]
        flat = (np.abs(block - median) <= FLAT_TOLERANCE).mean(axis=1) >= FLAT_SHARE
        if flat.any():
            return start + int(flat.argmax())
    return len(lines)
