import nibabel
import numpy as np
import pytest

from ml.imaging.reading import read_frame, read_header, read_scan
from ml.imaging.scan import Box
from ml.imaging.series import Slice, arrange_series
from tests.ml.imaging.forms import dicom, dynamic_volume, item, mr_slice, save

VOLUME = dynamic_volume()


def write_series(folder, counted=False):
    """Paths by phase and position. Their names and numbers run against the positions."""
    paths = [
        [folder / f"{7 - position}-{2 - phase}" for position in range(8)] for phase in range(3)
    ]
    for phase, position in np.ndindex(3, 8):
        count = {"AcquisitionNumber": phase + 1} if counted else {}
        dataset = mr_slice(
            VOLUME[phase, position], 2.5 * position, 8 * phase + 8 - position, **count
        )
        save(dataset, paths[phase][position])
    return paths


def paths_of(series):
    return [[at.path for at in phase] for phase in series.phases]


def test_repeated_positions_alone_separate_the_phases(tmp_path):
    paths = write_series(tmp_path)
    assert paths_of(arrange_series(sorted(tmp_path.iterdir()))) == paths


def test_the_key_slice_is_the_one_that_enhances(tmp_path):
    paths = write_series(tmp_path)
    assert arrange_series(list(tmp_path.iterdir())).key == Slice(paths[1][5])


def test_with_one_phase_the_key_slice_has_the_strongest_edges(tmp_path):
    paths = write_series(tmp_path)
    assert arrange_series(paths[0]).key == Slice(paths[0][1])


def test_the_largest_box_outranks_saliency(tmp_path):
    paths = write_series(tmp_path)
    boxes = {Slice(paths[1][2]): Box(0, 0, 9, 9), Slice(paths[1][3]): Box(0, 0, 20, 5)}
    assert arrange_series(list(tmp_path.iterdir()), boxes).key == Slice(paths[1][3])


def test_a_missing_slice_a_copy_and_a_scout_disturb_nothing(tmp_path):
    paths = write_series(tmp_path, counted=True)
    paths[0].pop(3).unlink()
    (tmp_path / "copy").write_bytes(paths[2][0].read_bytes())
    scout = save(mr_slice(VOLUME[0, 0, :32], 0, 99), tmp_path / "scout")
    assert paths_of(arrange_series(sorted(tmp_path.iterdir()))) == [*paths, [scout]]


def test_an_enhanced_file_is_a_series_by_itself(tmp_path):
    groups = [
        item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, position])])
        for _, position in np.ndindex(3, 8)
    ]
    plane = item(PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])])
    dataset = dicom(
        VOLUME.reshape(24, 64, 64),
        frames=True,
        Modality="MR",
        PerFrameFunctionalGroupsSequence=groups,
        SharedFunctionalGroupsSequence=[plane],
    )
    assert read_scan(save(dataset, tmp_path / "enhanced")).frame == 8 + 5


@pytest.mark.parametrize("name", ["volume.nii", "volume.nii.gz"])
@pytest.mark.parametrize("towards", [1, -1])
def test_nifti_is_shown_the_same_way_up_however_it_is_stored(name, towards, tmp_path):
    stored = VOLUME[:, :, ::towards, 4:][..., ::towards].T.astype(np.float32)
    affine = np.diag([-0.5 * towards, -0.75 * towards, 2, 1])
    nibabel.save(nibabel.Nifti1Image(stored, affine), tmp_path / name)
    path = (tmp_path / name).rename(tmp_path / "no-extension")
    header, series = read_header(path), arrange_series([path])
    assert (header.rows, header.columns, header.spacing) == (64, 60, (0.75, 0.5))
    assert [len(phase) for phase in series.phases] == [8, 8, 8]
    assert series.key.frame == 8 + 5
    assert np.corrcoef(read_frame(*series.key).pixels.flat, VOLUME[1, 5, :, 4:].flat)[0, 1] > 0.999


@pytest.mark.data
def test_the_real_series_has_three_phases_and_its_key_slice_crosses_the_tumour(shared_data):
    series = arrange_series(list((shared_data / "breast-mri").rglob("*.dcm")))
    assert [len(phase) for phase in series.phases] == [60, 60, 60]
    assert series.key in series.phases[1][22:36]
