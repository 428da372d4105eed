from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from ml.imaging.formats.dicom_display import display_frame
from ml.imaging.reading import read_header, read_scan
from ml.imaging.scan import Box, UnreadableFile
from tests.ml.imaging.forms import dicom, item, lut, region, save

RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)


def shown(stored, index=0, **attributes):
    return display_frame(stored, dicom(stored, **attributes), index).windowed() / 65535


@given(
    centre=st.integers(0, 1500),
    width=st.integers(200, 6000),
    slope=st.sampled_from([0.5, 1, 2]),
    intercept=st.integers(-400, 400),
    function=st.sampled_from(["LINEAR", "LINEAR_EXACT", "SIGMOID"]),
    inverted=st.booleans(),
)
def test_windows_agree_with_pydicom(centre, width, slope, intercept, function, inverted):
    attributes = {
        "bits": 12,
        "WindowCenter": [centre, 7],
        "WindowWidth": [width, 9],
        "RescaleSlope": slope,
        "RescaleIntercept": intercept,
        "VOILUTFunction": function,
        "PhotometricInterpretation": "MONOCHROME1" if inverted else "MONOCHROME2",
    }
    dataset = dicom(RAMP, **attributes)
    theirs = (apply_voi_lut(apply_modality_lut(RAMP, dataset), dataset) - intercept) / slope / 4095
    expected = 1 - theirs if inverted else theirs
    np.testing.assert_allclose(shown(RAMP, **attributes), expected, atol=1e-4)


def test_a_voi_table_follows_the_rescale_and_outranks_a_window():
    table = np.arange(1000) ** 2 // 16
    result = shown(
        RAMP,
        RescaleSlope=1,
        RescaleIntercept=-100,
        VOILUTSequence=lut(table, first=400),
        WindowCenter=1,
        WindowWidth=2,
    )
    np.testing.assert_allclose(result, table[np.clip(RAMP.astype(int) - 500, 0, 999)] / 65535)


def test_each_enhanced_frame_has_its_own_window():
    groups = [
        item(FrameVOILUTSequence=[item(WindowCenter=centre, WindowWidth=2)]) for centre in (64, 640)
    ]
    white = [shown(RAMP, n, PerFrameFunctionalGroupsSequence=groups).sum() for n in (0, 1)]
    assert white == pytest.approx([4096 - 64, 4096 - 640])


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_padding_is_black_and_does_not_set_the_contrast(photometric):
    stored = RAMP.astype(np.int16) // 8 + 100
    stored[:4], stored[4:8] = -2000, -1990
    result = shown(
        stored,
        Modality="MR",
        PhotometricInterpretation=photometric,
        PixelPaddingValue=2**16 - 2000,
        PixelPaddingRangeLimit=2**16 - 1990,
    )
    assert not result[:8].any()
    assert (result[8:].min(), result[8:].max()) == (0, 1)


def test_padding_stays_black_under_a_window_wider_than_the_data():
    result = shown(RAMP, PixelPaddingValue=9, WindowCenter=0, WindowWidth=9000)
    assert result[0, 9] == 0 < result[0, 8]


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("ISO_IR 100", "Müller^Zoë"),
        ("ISO_IR 144", "Иванова^Анна"),
        ("ISO_IR 192", "王^小东"),
        (["", "ISO 2022 IR 87"], "Yamada^Hanako=山田^花子"),
    ],
)
def test_names_are_read_in_their_character_set(character_set, name, tmp_path):
    path = save(dicom(RAMP, SpecificCharacterSet=character_set, PatientName=name), tmp_path / "f")
    assert read_header(path).patient_name == name


def test_a_mammogram_gives_its_side_view_spacing_and_age(tmp_path):
    dataset = dicom(
        RAMP,
        Modality="MG",
        ImageLaterality="R",
        ViewCodeSequence=[item(CodeValue="R-10226")],
        ImagerPixelSpacing=[0.1, 0.2],
        EstimatedRadiographicMagnificationFactor=2,
        PatientBirthDate="19610402",
        StudyDate="2021.04.01",
    )
    header = read_header(save(dataset, tmp_path / "f"))
    assert (header.laterality, header.view, header.spacing) == ("R", "MLO", (0.05, 0.1))
    assert (header.age, header.study_date) == (59, date(2021, 4, 1))
    assert "Quillfeather" not in repr(header)


def test_ultrasound_spacing_comes_from_regions_that_fit_the_image(tmp_path):
    def spacing(box):
        scale = {"PhysicalUnitsXDirection": 3, "PhysicalDeltaX": 0.01, "PhysicalDeltaY": 0.02}
        dataset = dicom(RAMP, SequenceOfUltrasoundRegions=[region(box, **scale)])
        return read_header(save(dataset, tmp_path / "f")).spacing

    assert spacing(Box(4, 4, 60, 60)) == (0.2, 0.1)
    assert spacing(Box(8, 8, 120, 120)) is None


def test_a_malformed_tag_does_not_cost_the_image(tmp_path):
    path = save(
        dicom(RAMP, WindowCenter="1234", WindowWidth="99", InstanceNumber=77), tmp_path / "f"
    )
    data = path.read_bytes().replace(b"1234(", b"12,4(").replace(b"\x02\x0077", b"\x02\x00n/")
    path.write_bytes(data)
    scan = read_scan(path)
    assert scan.header.instance_number is None
    assert len(np.unique(scan.pixels)) == 4096


@pytest.mark.parametrize(
    ("sop_class", "name"),
    [
        (uid.ComprehensiveSRStorage, "structured report"),
        (uid.EncapsulatedPDFStorage, "PDF"),
        (uid.GrayscaleSoftcopyPresentationStateStorage, "presentation state"),
        (uid.SegmentationStorage, "segmentation"),
    ],
)
def test_objects_without_pixels_are_refused_by_name(sop_class, name, tmp_path):
    dataset = dicom(RAMP, SOPClassUID=sop_class)
    del dataset.PixelData
    with pytest.raises(UnreadableFile, match=name):
        read_header(save(dataset, tmp_path / "f"))
