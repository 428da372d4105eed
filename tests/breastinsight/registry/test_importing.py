import io

import cv2
import numpy as np
import pytest
from django.core.management import CommandError, call_command

from breastinsight.registry.labelled_set import labelled_set
from breastinsight.registry.models import ImportedCase
from breastinsight.registry.training_cache import cached_cases
from breastinsight.studies.models import Study
from ml.imaging.phantoms import write_phantoms
from ml.training.examples import load_mask, load_scan
from ml.training.manifest import read_manifests


def run_import(manifest):
    output = io.StringIO()
    call_command("import_labels", manifest, "--task", "ultrasound", stdout=output)
    return output.getvalue()


@pytest.fixture
def listed(hospital):
    """Writes a manifest beside two pictures, {a} and {b}."""
    names = {"a": hospital.picture("benign").name, "b": hospital.picture("malignant").name}

    def write(*lines):
        path = hospital.folder / "manifest.csv"
        path.write_text("\n".join(lines).format(**names))
        return path

    return write


def test_imported_cases_keep_their_pixels_and_outlines_and_stay_off_the_worklist(hospital):
    manifest = write_phantoms(hospital.folder / "set", 3, seed=5)
    assert "Added 3" in run_import(manifest)
    copies = {c.label: c for c in cached_cases(labelled_set("ultrasound").usable).values()}
    for original in read_manifests([manifest])[1:]:
        copy, scan = copies[original.label], load_scan(original)
        assert (load_scan(copy).pixels == scan.pixels).all()
        assert (load_mask(copy, scan) == load_mask(original, scan)).all()
    assert not Study.objects.exists()


def test_importing_again_corrects_and_never_doubles(listed):
    run_import(listed("path,label,patient", "{a},benign,1", "{b},benign,2"))
    said = run_import(listed("Path;Label;Patient", "{a};Benign;1", "{b};Malignant;2"))
    assert "Added 0, corrected 1, already known 1" in said
    assert sorted(ImportedCase.objects.values_list("label", flat=True)) == ["benign", "malignant"]


def test_rows_marked_as_test_data_are_left_out(listed):
    said = run_import(listed("path,label,patient,split", "{a},benign,1,train", "{b},benign,2,test"))
    assert "left out as test data 1" in said
    assert ImportedCase.objects.count() == 1


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{b},cyst,2,,,", "label must be one of"),
        ("manifest.csv,benign,2,,,", "line 3"),
        ("{a},malignant,1,,,", "another label or patient"),
        ("{a},benign,2,,,", "another patient"),
        ('{b},benign,2,"900,0,9,9",,', "outside the scan area"),
        ("{b},benign,2,,mammography,", "not ultrasound"),
        ("{b},benign,2,,,4", "no frame 4"),
    ],
)
def test_one_bad_row_imports_nothing_and_is_named(listed, row, cause):
    with pytest.raises(CommandError, match=cause):
        run_import(listed("path,label,patient,roi,modality,frame", "{a},benign,1,,,", row))
    assert not ImportedCase.objects.exists()


@pytest.mark.parametrize("cells", ['"5,5,20,20",', ",mask.png"])
def test_a_lesion_in_the_border_is_refused_before_it_can_fail_a_run(hospital, listed, cells):
    framed = np.pad(cv2.imread(str(hospital.picture("benign")), cv2.IMREAD_GRAYSCALE), 120)
    mask = np.zeros_like(framed)
    mask[5:25, 5:25] = 255
    for name, pixels in (("framed.png", framed), ("mask.png", mask)):
        cv2.imwrite(str(hospital.folder / name), pixels)
    with pytest.raises(CommandError, match=r"line 2: .* outside the scan area"):
        run_import(listed("path,label,patient,roi,mask", f"framed.png,benign,1,{cells}"))
