import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.imaging.phantoms import LABELS, phantom
from ml.imaging.reading import read_scan
from ml.imaging.scan import Box
from ml.imaging.scan_area import find_scan_area
from ml.training.manifest import read_manifests
from tests.ml.imaging.forms import on_screen


@settings(max_examples=25)
@given(st.sampled_from(LABELS), st.integers(0, 99), st.integers(200, 384), st.integers(200, 512))
def test_a_scan_is_kept_whole_with_or_without_a_frame(label, seed, rows, columns):
    grey = phantom(label, seed).pixels[:rows, :columns]
    screen, box = on_screen(grey)
    assert find_scan_area(grey) == Box(0, 0, columns, rows)
    assert find_scan_area(screen) == box


def test_a_lossy_screenshot_is_cropped_to_within_a_block():
    screen, box = on_screen(phantom("benign", 1).pixels)
    lossy = cv2.imdecode(cv2.imencode(".jpg", screen, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], 0)
    np.testing.assert_allclose(find_scan_area(lossy), box, atol=16)


@pytest.mark.parametrize("gap", range(4, 12))
def test_a_banner_close_above_a_lossy_scan_stays_out(gap):
    screen, box = on_screen(phantom("benign", 1).pixels)
    screen = np.delete(screen, np.s_[44 : box.y - gap], axis=0)
    lossy = cv2.imdecode(cv2.imencode(".jpg", screen, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], 0)
    assert 44 <= find_scan_area(lossy).y <= 44 + gap


@pytest.mark.parametrize("zoom", [2, 3])
def test_a_screenshot_enlarged_by_repeating_pixels_is_still_cropped(zoom):
    screen, box = on_screen(phantom("benign", 1).pixels)
    small = np.ascontiguousarray(screen[::3, ::3])
    found = find_scan_area(small.repeat(zoom, 0).repeat(zoom, 1))
    np.testing.assert_allclose(found, np.array(box) * zoom / 3, atol=zoom)


def test_deep_shadow_and_a_black_band_stay_in():
    grey = phantom("malignant", 2).pixels.copy()
    grey[280:] = grey[280:] * np.geomspace(1, 1 / 8, 104)[:, None]
    grey[130:170] = 0
    assert find_scan_area(grey) == Box(0, 0, 512, 384)


@pytest.mark.data
def test_real_scans_are_cropped_alike_with_and_without_a_frame(shared_data):
    manifests = [shared_data / name / "manifest.csv" for name in ("busi", "bus-uclm")]
    for case in read_manifests(manifests)[::25]:
        scan = read_scan(case.path)
        screen, box = on_screen(scan.pixels if scan.pixels.ndim == 2 else scan.pixels[..., 1])
        alone = find_scan_area(box.crop(screen))
        assert find_scan_area(screen) == alone._replace(x=alone.x + box.x, y=alone.y + box.y)
