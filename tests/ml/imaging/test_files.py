import io
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.fileset import FileSet

from ml.imaging import limits
from ml.imaging.files import expand
from ml.imaging.reading import read_header
from tests.ml.imaging.forms import dicom


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.fixture
def unpack(tmp_path):
    def contents(data):
        (tmp_path / "upload").write_bytes(data)
        (tmp_path / "scratch").mkdir(exist_ok=True)
        found = expand(tmp_path / "upload", tmp_path / "scratch", "cd.zip")
        return {each.name: each.problem or each.path.read_bytes() for each in found}

    return contents


def test_nested_archives_are_opened_and_clutter_is_skipped(unpack):
    members = {
        "a/1": b"one",
        "in.zip": zipped({"2": b"two"}),
        "__MACOSX/a/._1": b"",
        "Thumbs.db": b"",
    }
    assert unpack(zipped(members)) == {"cd.zip/a/1": b"one", "cd.zip/in.zip/2": b"two"}


def test_a_member_is_never_written_under_its_own_name(unpack, tmp_path):
    assert list(unpack(zipped({"../escaped": b"one"})).values()) == [b"one"]
    assert {path.name for path in tmp_path.iterdir()} == {"upload", "scratch"}


def test_a_damaged_member_spoils_no_other(unpack):
    data = zipped({"1": b"first member", "2": b"second"}, zipfile.ZIP_STORED)
    found = unpack(data.replace(b"first member", b"first mangle"))
    assert "damaged" in found["cd.zip/1"]
    assert found["cd.zip/2"] == b"second"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"1": b"one"})[:-10], "cut short"),
        (zipped({}), "no image files"),
        (zipped({"[Content_Types].xml": b""}), "office document"),
        (zipped({"1": b"one"}, zipfile.ZIP_BZIP2), "unusual method"),
        (zipped({"a": zipped({"b": zipped({"c": zipped({"d": b""})})})}), "nested"),
    ],
    ids=range(5),
)
def test_an_unusable_archive_names_its_problem(unpack, data, cause):
    [problem] = unpack(data).values()
    assert cause in problem


@pytest.mark.parametrize(
    ("limit", "value"),
    [("ARCHIVE_FILES", 2), ("ARCHIVE_BYTES", 2000), ("ARCHIVE_INDEX_BYTES", 100)],
)
def test_limits_are_checked_before_anything_is_unpacked(
    unpack, tmp_path, monkeypatch, limit, value
):
    monkeypatch.setattr(limits, limit, value)
    assert "limit" in unpack(zipped(dict.fromkeys("abc", bytes(1000))))["cd.zip"]
    assert not any((tmp_path / "scratch").iterdir())


@given(at=st.integers(0, 400), replacement=st.binary(min_size=1, max_size=4))
def test_a_mutated_archive_gives_whole_members_or_problems(at, replacement):
    data = bytearray(zipped({"1": b"one", "in.zip": zipped({"2": b"two"})}))
    at = 4 + at % (len(data) - 4)
    data[at : at + len(replacement)] = replacement
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "upload").write_bytes(data)
        for found in expand(Path(folder, "upload"), Path(folder)):
            assert found.problem or found.path.read_bytes() in (b"one", b"two")


def test_a_disc_gives_its_images_by_folder_or_by_index(tmp_path):
    disc, files = tmp_path / "disc", FileSet()
    needed = {"StudyDate": "20240101", "StudyTime": "1200", "StudyID": "1", "SeriesNumber": 1}
    for number in (1, 2):
        files.add(dicom(np.zeros((4, 4), np.uint8), InstanceNumber=number, **needed))
    files.write(disc)
    for name in ("AUTORUN.INF", "README.TXT", "Viewer.exe"):
        (disc / name).write_text("not an image")
    for start in (disc, disc / "DICOMDIR"):
        assert [read_header(f.path).instance_number for f in expand(start, tmp_path)] == [1, 2]
