import cv2
import nibabel
import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from pydicom import dcmread, uid

from ml.imaging.deidentify import deidentify
from ml.imaging.levels import to_uint8
from ml.imaging.phantoms import phantom
from ml.imaging.reading import read_header, read_scan
from ml.imaging.scan import UnreadableFile
from tests.ml.imaging.forms import FORMS, NAME, dicom, dynamic_volume, item, on_screen, save

GREY = phantom("benign", 0).pixels[:240, :301]
SCREEN, BOX = on_screen(GREY)
BLANKED = np.zeros_like(SCREEN)
BOX.crop(BLANKED)[:] = GREY
EARLIER = "1.2.826.0.1.3680043.8.498.77"


def cleaned(path, secret=b"secret"):
    target = path.with_name(f"{path.name}-clean")
    deidentify(path, target, secret)
    return target


def test_no_identifier_survives_anywhere_in_the_file(tmp_path):
    deep = item(OperatorsName=NAME, InstitutionName="Quillfeather Clinic", StudyDate="19610402")
    deep.private_block(0x0009, "Quillfeather", create=True).add_new(1, "LO", NAME)
    dataset = dicom(
        GREY,
        PatientBirthDate="19610402",
        AccessionNumber="MRN-73301",
        ImageComments=NAME,
        OtherPatientIDsSequence=[item(PatientID="MRN-73301")],
        IconImageSequence=[item(ImageComments=NAME)],
        ViewCodeSequence=[item(CodeValue="R-10242", ViewModifierCodeSequence=[deep])],
        ReferencedImageSequence=[item(ReferencedSOPInstanceUID=EARLIER, PatientName=NAME)],
    )
    dataset.private_block(0x0029, "Maker", create=True).add_new(1, "SQ", [item(PatientName=NAME)])
    dataset.add_new(0x60000022, "LO", NAME)  # An overlay's description.
    dataset.add_new(0x0010FFF0, "LO", NAME)  # A tag that the standard may add one day.
    dataset.preamble = NAME.encode().ljust(128)
    dataset.file_meta.SourceApplicationEntityTitle = "Quillfeather"
    target = cleaned(save(dataset, tmp_path / "f"))

    data = target.read_bytes()
    for word in ("Quillfeather", "73301", "19610402", EARLIER, dataset.SOPInstanceUID):
        assert word.encode() not in data
    assert read_header(target).view == "CC"
    assert dcmread(target).PatientIdentityRemoved == "YES"


def test_references_and_patients_stay_linked_under_one_secret_only(tmp_path):
    first = save(dicom(GREY, SOPInstanceUID=EARLIER), tmp_path / "first")
    link = item(ReferencedSOPClassUID=uid.UltrasoundImageStorage, ReferencedSOPInstanceUID=EARLIER)
    second = save(dicom(GREY, SourceImageSequence=[link]), tmp_path / "second")
    one, two = dcmread(cleaned(first)), dcmread(cleaned(second))
    assert two.SourceImageSequence[0].ReferencedSOPInstanceUID == one.SOPInstanceUID
    assert two.SourceImageSequence[0].ReferencedSOPClassUID == uid.UltrasoundImageStorage
    assert one.file_meta.MediaStorageSOPInstanceUID == one.SOPInstanceUID
    assert (one.StudyInstanceUID, one.PatientID) == (two.StudyInstanceUID, two.PatientID)
    elsewhere = dcmread(cleaned(first, b"another"))
    assert elsewhere.StudyInstanceUID != one.StudyInstanceUID
    assert elsewhere.PatientID != one.PatientID


@pytest.mark.parametrize("form", FORMS)
def test_the_banner_goes_and_the_tissue_stays_in_every_form(form, tmp_path):
    FORMS[form](SCREEN, tmp_path / "f")
    np.testing.assert_array_equal(to_uint8(read_scan(cleaned(tmp_path / "f")).pixels), BLANKED)


def test_every_frame_is_blanked_whatever_the_file_claims(tmp_path):
    dataset = dicom(np.stack([SCREEN] * 20), frames=True, BurnedInAnnotation="NO")
    target = cleaned(save(dataset, tmp_path / "f", uid.JPEGLSLossless))
    np.testing.assert_array_equal(dcmread(target).pixel_array, np.stack([BLANKED] * 20))


@pytest.mark.parametrize(
    "tags", [{"ImageType": ["DERIVED", "SECONDARY"]}, {"BurnedInAnnotation": "YES"}]
)
def test_an_mri_that_may_be_a_screen_capture_loses_its_banner(tags, tmp_path):
    dataset = dicom(SCREEN, Modality="MR", SOPClassUID=uid.MRImageStorage, **tags)
    np.testing.assert_array_equal(read_scan(cleaned(save(dataset, tmp_path / "f"))).pixels, BLANKED)


def test_text_in_the_corner_beside_a_fan_is_blanked(tmp_path):
    fan = cv2.ellipse(np.zeros((384, 512), np.uint8), (256, 0), (370, 370), 0, 50, 130, 1, -1)
    screen = cv2.putText(phantom("normal", 0).pixels * fan, "ZINNIA", (40, 70), 0, 0.7, 255, 2)
    pixels = read_scan(cleaned(save(dicom(screen), tmp_path / "f"))).pixels
    assert not pixels[40:80, 30:130].any()
    np.testing.assert_array_equal(pixels[100:300, 200:300], screen[100:300, 200:300])


def test_an_echo_inside_a_cyst_is_kept(tmp_path):
    cyst = cv2.circle(cv2.circle(GREY.copy(), (150, 120), 40, 0, -1), (150, 120), 3, 255, -1)
    pixels = read_scan(cleaned(save(dicom(cyst), tmp_path / "f"))).pixels
    np.testing.assert_array_equal(pixels, cyst)


def test_an_image_with_no_scan_area_is_not_passed_on(tmp_path):
    with pytest.raises(UnreadableFile, match="No scan area"):
        cleaned(save(dicom(on_screen(0 * GREY)[0]), tmp_path / "f"))
    assert not (tmp_path / "f-clean").exists()


def test_pictures_and_volumes_lose_their_comments(tmp_path):
    comments = PngImagePlugin.PngInfo()
    comments.add_text("Comment", NAME)
    Image.fromarray(GREY).save(tmp_path / "picture.png", pnginfo=comments)
    volume = nibabel.Nifti1Image(dynamic_volume().T, np.eye(4))
    volume.header["descrip"] = NAME
    nibabel.save(volume, tmp_path / "volume.nii")
    for path in list(tmp_path.iterdir()):
        assert NAME.encode() not in cleaned(path).read_bytes()
        np.testing.assert_array_equal(read_scan(cleaned(path)).pixels, read_scan(path).pixels)


@pytest.mark.data
@pytest.mark.parametrize("name", ["us_philips_mono_banner", "us_philips_palette_rle_2frame"])
def test_real_banners_are_blanked(shared_data, name, tmp_path):
    deidentify(shared_data / "dicom" / f"{name}.dcm", tmp_path / "clean", b"secret")
    pixels = read_scan(tmp_path / "clean", 0).pixels
    assert not pixels[:55].any()
    assert pixels.any()
