import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from PIL import Image

from ml.imaging.phantoms import phantom
from tests.ml.imaging.forms import dicom, dynamic_volume, mr_slice, on_screen, save

MADE = phantom("malignant", 7002)
pytestmark = pytest.mark.usefixtures("tiny_bundle")


def predict(*arguments):
    output, status = io.StringIO(), 0
    try:
        call_command("predict", *map(str, arguments), "--json", stdout=output)
    except SystemExit as stop:
        status = stop.code
    return status, [json.loads(line) for line in output.getvalue().splitlines()]


@pytest.fixture
def image(tmp_path):
    Image.fromarray(MADE.pixels).save(tmp_path / "scan.png")
    return tmp_path / "scan.png"


def test_it_needs_no_database_and_gives_the_same_line_alone_or_in_a_batch(image, tmp_path):
    done = subprocess.run(
        [sys.executable, Path(__file__).parents[3] / "manage.py", "predict", image, "--json"],
        env=os.environ | {"BREASTINSIGHT_DATA_DIR": str(tmp_path / "data")},
        capture_output=True,
        check=True,
    )
    line = json.loads(done.stdout)
    assert (line["file"], line["status"], line["roi"]) == (str(image), "analysed", None)
    assert {"modality", "p_malignant", "probabilities", "verdict", "uncertainty", "model"} < {*line}
    assert not (tmp_path / "data").exists()
    _, (first, second) = predict(image, image)
    assert first == second
    assert first["p_malignant"] == pytest.approx(line["p_malignant"], abs=0.005)


def test_a_bad_file_gets_a_reason_and_stops_nothing(image, tmp_path):
    (tmp_path / "cut.png").write_bytes(image.read_bytes()[:999])
    with zipfile.ZipFile(tmp_path / "sent.zip", "w") as archive:
        archive.write(image, "inner.png")
    status, lines = predict(tmp_path / "missing", tmp_path)
    assert status == 1
    assert [(Path(line["file"]).name, line["status"]) for line in lines] == [
        ("missing", "refused"),
        ("cut.png", "refused"),
        ("scan.png", "analysed"),
        ("inner.png", "analysed"),
    ]
    assert "does not exist" in lines[0]["reason"]
    assert "p_malignant" not in lines[1]


def test_a_manifest_gives_boxes_and_leaves_out_excluded_rows(image, tmp_path):
    box = ",".join(map(str, MADE.box))
    (tmp_path / "m.csv").write_text(f'path,roi,exclude\nscan.png,"{box}",\nother.png,,needle\n')
    status, [line] = predict(tmp_path / "m.csv")
    assert (status, line["roi"]) == (0, list(MADE.box))
    assert predict(image, "--roi", box) == (0, [line])
    with pytest.raises(CommandError, match="four whole numbers"):
        predict(image, "--roi", "1,2,3")


def test_a_cine_s_line_names_its_frame(tmp_path):
    cine = save(dicom(np.stack([MADE.pixels] * 3), frames=True), tmp_path / "cine")
    assert [predict(cine, *asked)[1][0]["frame"] for asked in ((), ("--frame", 2))] == [1, 2]


def test_an_mri_series_is_one_line_and_survives_a_damaged_slice(tmp_path):
    volume = dynamic_volume()
    for number, (phase, at) in enumerate(np.ndindex(3, 8)):
        dataset = mr_slice(volume[phase, at], at, number, BodyPartExamined="BREAST")
        last = save(dataset, tmp_path / str(number))
    last.write_bytes(last.read_bytes()[:-100])
    _, (damaged, series) = predict(tmp_path)
    assert (damaged["file"], damaged["status"]) == (str(last), "refused")
    assert (series["file"], series["status"], series["modality"]) == (
        str(tmp_path),
        "no_model",
        "mri",
    )
    assert (series["key_slice"], series["slices"], series["phases"]) == (
        str(tmp_path / "13"),
        23,
        3,
    )


def test_heat_maps_keep_coordinates_lose_banners_and_never_collide(tmp_path):
    screen, area = on_screen(MADE.pixels)
    for folder in "ab":
        (tmp_path / folder).mkdir()
        save(dicom(screen), tmp_path / folder / "IM1")
    _, lines = predict(tmp_path / "a", tmp_path / "b", "--heatmaps", tmp_path / "maps")
    assert {Path(line["heatmap"]) for line in lines} == set((tmp_path / "maps").iterdir())
    assert lines[0]["heatmap"] != lines[1]["heatmap"]
    picture = np.asarray(Image.open(lines[0]["heatmap"]))
    assert picture.shape == (*screen.shape, 3)
    assert picture.sum() == area.crop(picture).sum() > 0


def test_in_words_a_refusal_never_reads_as_a_result(image, tmp_path):
    Image.new("L", (200, 200)).save(tmp_path / "z.png")
    output = io.StringIO()
    with pytest.raises(SystemExit):
        call_command("predict", tmp_path, stdout=output)
    scored, refused = output.getvalue().splitlines()
    assert "p(malignant)" in scored
    assert refused.endswith("z.png: not analysed (refused). This image is blank.")
