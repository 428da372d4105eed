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


def test_deep_shadow_and_a_black_band_stay_in():
    grey = phantom("malignant", 2).pixels.copy()
    grey[280:] //= 8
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
