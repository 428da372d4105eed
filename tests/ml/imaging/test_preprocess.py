import cv2
import numpy as np
import pytest

from ml.imaging import filters
from ml.imaging.phantoms import phantom
from ml.imaging.preprocess import Preprocessing, prepare
from ml.imaging.scan import Box, Scan

GREY = phantom("benign", 0).pixels
WHOLE = Box(0, 0, 512, 384)
OPTIONS = [
    {"normalise": "min-max"},
    {"normalise": "z-score"},
    {"denoise": "bilateral", "contrast": "clahe"},
    {"denoise": "median"},
    {"denoise": "gaussian"},
    {"contrast": "equalise"},
    {"contrast": "clahe", "clahe_clip": 3},
    {"contrast": "clahe", "colour": True},
    {"correct_bias": True, "mask_background": True},
    {"keep_aspect": False},
]


def square(pixels, **options):
    return prepare(Scan(pixels, WHOLE), Preprocessing(**options)).pixels


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_each_option_acts_and_acts_alike_at_any_depth(options):
    result = square(GREY, **options)
    assert result.dtype == np.float32
    assert 0 <= result.min() < result.max() <= 1
    assert not np.allclose(result, square(GREY, colour=result.ndim == 3), atol=0.01)
    assert np.abs(result - square(GREY * np.uint16(257), **options)).mean() < 0.01
    assert np.isfinite(square(0 * GREY, **options)).all()


def test_the_ultrasound_recipe_is_a_bilateral_filter_and_then_clahe():
    expected = cv2.createCLAHE(2.0, (8, 8)).apply(cv2.bilateralFilter(GREY, 9, 75, 75))
    np.testing.assert_array_equal(square(GREY, **OPTIONS[2]), square(expected))


def test_the_aspect_is_kept_between_black_bars():
    prepared = prepare(Scan(GREY, WHOLE), Preprocessing())
    assert prepared.content == Box(0, 28, 224, 168)
    assert not prepared.pixels[:28].any()


def test_nothing_outside_the_scan_area_reaches_a_model():
    framed = np.pad(GREY, 40, constant_values=255)
    inside = prepare(Scan(framed, Box(40, 40, 512, 384)), Preprocessing(), Box(40, 40, 90, 60))
    alone = prepare(Scan(GREY, WHOLE), Preprocessing(), Box(0, 0, 90, 60))
    np.testing.assert_array_equal(inside.pixels, alone.pixels)


def test_bias_correction_evens_out_a_coil_s_shading():
    tissue = cv2.circle(np.zeros((128, 128), np.uint8), (64, 64), 55, 1, -1) > 0
    noise = np.random.default_rng(0).normal(1, 0.01, tissue.shape)
    shaded = (tissue * np.linspace(20_000, 34_000, 128) * noise).astype(np.uint16)

    def unevenness(image):
        return image[tissue].std() / image[tissue].mean()

    assert unevenness(filters.correct_bias(shaded)) < unevenness(shaded) / 2
