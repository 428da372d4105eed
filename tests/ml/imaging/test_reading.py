import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from ml.imaging.levels import to_uint8
from ml.imaging.phantoms import phantom
from ml.imaging.reading import inspect_file, read_frame, read_header, read_scan
from ml.imaging.scan import UnreadableFile
from tests.ml.imaging.forms import FORMS, FRAMED, dicom, mr_slice, rgb, save

GREY = phantom("benign", 0).pixels[:200, :301]


@pytest.mark.parametrize("form", FORMS | FRAMED)
def test_every_lossless_form_gives_the_same_picture(form, tmp_path):
    path = tmp_path / "no-extension"
    (FORMS | FRAMED)[form](GREY, path)
    scan = read_scan(path)
    assert (scan.header.rows, scan.header.columns) == scan.pixels.shape
    np.testing.assert_array_equal(to_uint8(scan.scan_area.crop(scan.pixels)), GREY)


def test_baseline_jpeg_is_read_inside_dicom_and_out(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "plain", "JPEG", quality=95)
    save(dicom(GREY), tmp_path / "wrapped", uid.JPEGBaseline8Bit)
    for name in ("plain", "wrapped"):
        assert np.abs(read_scan(tmp_path / name).pixels.astype(int) - GREY).mean() < 3


def test_transparent_pixels_are_black_unless_all_are(tmp_path):
    alpha = np.full_like(GREY, 255)
    alpha[:50] = 0
    Image.fromarray(np.dstack([rgb(GREY), alpha])).save(tmp_path / "part.png")
    Image.fromarray(np.dstack([rgb(GREY), 0 * alpha])).save(tmp_path / "all.png")
    np.testing.assert_array_equal(read_scan(tmp_path / "part.png").pixels, GREY * (alpha > 0))
    np.testing.assert_array_equal(read_scan(tmp_path / "all.png").pixels, GREY)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless])
def test_a_cine_gives_the_chosen_frame_or_its_middle_one(syntax, tmp_path):
    cine = np.stack([np.roll(GREY, 9 * step, axis=1) for step in range(5)])
    path = save(dicom(cine, frames=True), tmp_path / "cine", syntax)
    assert read_scan(path).frame == inspect_file(path).frame == 2
    np.testing.assert_array_equal(read_scan(path, 4).pixels, cine[4])
    with pytest.raises(UnreadableFile, match="no frame 5"):
        read_scan(path, 5)


def test_tiff_pages_are_frames_but_a_thumbnail_is_not(tmp_path):
    first, *others = map(Image.fromarray, (GREY, ~GREY, GREY[:20, :20]))
    first.save(tmp_path / "pages.tif", save_all=True, append_images=others)
    assert read_header(tmp_path / "pages.tif").frames == 2
    np.testing.assert_array_equal(read_scan(tmp_path / "pages.tif", 1).pixels, ~GREY)


def test_the_viewer_gets_levels_that_the_window_would_clip(tmp_path):
    stored = np.arange(4096, dtype=np.uint16).reshape(64, 64)
    path = save(dicom(stored, bits=12, WindowCenter=1000.5, WindowWidth=201), tmp_path / "narrow")
    frame, inspection = read_frame(path), inspect_file(path)
    np.testing.assert_array_equal(frame.pixels, stored)
    assert frame.window == inspection.window == (1000, 200)
    assert (inspection.channels, inspection.bits) == (1, 16)


def test_one_image_has_one_digest_however_it_is_encoded(tmp_path):
    def digest(form, grey=GREY):
        FORMS[form](grey, tmp_path / form)
        return inspect_file(tmp_path / form).digest

    assert digest("dicom") == digest("dicom-jpeg-2000") == digest("dicom-rgb")
    assert digest("png") == digest("png-12-in-16") == digest("bmp")
    assert digest("png") != digest("png", ~GREY)


def test_equal_pixels_of_two_patients_or_two_slices_are_not_duplicates(tmp_path):
    empty = np.zeros((8, 8), np.uint16)
    datasets = [
        dicom(empty, PatientID="one"),
        dicom(empty, PatientID="two"),
        mr_slice(empty, 0, 1),
        mr_slice(empty, 2, 2),
    ]
    assert len({inspect_file(save(d, tmp_path / "file")).digest for d in datasets}) == 4


UNDECODED = {
    "mg_hologic_tomo_projection_nopixels": "tomosynthesis",
    "mg_wg04_jpeg12bit": "12-bit JPEG",
    "refuse_pdf": "PDF",
    "refuse_sr_mammo_dose": "structured report",
}


@pytest.mark.data
def test_every_vendor_file_decodes_or_names_why_not(shared_data):
    scans = {}
    for path in (shared_data / "dicom").glob("*.dcm"):
        if path.stem in UNDECODED:
            with pytest.raises(UnreadableFile, match=UNDECODED[path.stem]):
                read_scan(path)
        else:
            scans[path.stem] = scan = read_scan(path)
            assert scan.pixels.shape[:2] == (scan.header.rows, scan.header.columns)
    assert len(scans) == 22

    chest = scans["refuse_chest_cr"].pixels  # MONOCHROME1: the spine is brighter than a lung.
    assert chest[700:900, 880:960].mean() > chest[700:900, 400:500].mean()
    red, _, blue = scans["us_philips_palette_rle_2frame"].pixels[5, 400]  # Its banner is blue.
    assert blue > red
    assert scans["us_sonosite_cine_ybr422"].pixels[100:140, :20].max() < 30  # Black, not green.
    assert scans["mr_breast_ser_map"].pixels.max() > 60000
    assert scans["us_philips_mono_banner"].scan_area.y > 100
