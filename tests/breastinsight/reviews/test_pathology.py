import itertools

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from breastinsight.reviews.diagnoses import classify
from breastinsight.reviews.selectors import confirmed_labels
from tests.breastinsight.files import dicom, first_finding, post, upload

STUDIES = itertools.count(1)


def finding(api, patient, side, **tags):
    tags = {
        "PatientID": patient,
        "ImageLaterality": side,
        "StudyInstanceUID": f"1.2.{next(STUDIES)}",
        **tags,
    }
    return first_finding(api, upload(api, dicom(**tags)))


def send(api, table):
    file = SimpleUploadedFile("lab.csv", table.encode())
    return api.post("/api/v1/pathology/preview/", {"file": file}, format="multipart")


def preview(api, *lines):
    return send(api, "\n".join(["patient,side,result,accession", *lines])).json()["rows"]


def test_a_result_reaches_one_finding_on_one_side_once(reader):
    left, _ = finding(reader, "A1", "L"), finding(reader, "A1", "R")
    table = (
        "\ufeffLab export\r\n\r\nMRN;Laterality;Final Diagnosis\r\na1;Left breast;IDC, grade 2\r\n"
    )
    [row] = send(reader, table).json()["rows"]
    assert (row["line"], row["status"], row["finding"]) == (4, "matched", left["id"])
    assert not confirmed_labels().exists()
    entries = [{"finding": row["finding"], "value": row["value"], "side": row["side"]}]
    assert [post(reader, "pathology/", entries=entries)["recorded"] for _ in "12"] == [1, 0]
    assert [(str(c.pk), c.value, c.evidence) for c in confirmed_labels()] == [
        (left["id"], "malignant", "pathology")
    ]
    assert send(reader, table).json()["rows"][0]["status"] == "already_recorded"
    assert preview(reader, "A1,L,benign")[0]["status"] == "ambiguous"


def test_whatever_is_in_doubt_is_left_to_a_person(reader):
    finding(reader, "TWO", "L", AccessionNumber="X1")
    finding(reader, "TWO", "L", AccessionNumber="X2")
    for patient, side in [("NOSIDE", ""), ("00123", "L"), ("SPLIT", "L"), ("RIGHT", "R")]:
        finding(reader, patient, side)
    finding(reader, "SHARED", "L", PatientName="Test^One")
    finding(reader, "SHARED", "R", PatientName="Test^Two")
    expected = {
        "SHARED,L,benign": "ambiguous",
        "TWO,L,benign": "ambiguous",
        "TWO,L,benign,X2": "matched",
        "NOSIDE,L,benign": "ambiguous",
        "123,L,benign": "ambiguous",
        "SPLIT,L,benign": "ambiguous",
        "SPLIT,L,malignant": "ambiguous",
        "RIGHT,L,benign": "unmatched",
        "UNKNOWN,L,benign": "unmatched",
        ",L,benign": "unmatched",
        "RIGHT,bilateral,benign": "invalid",
        "RIGHT,R,atypical ductal hyperplasia": "invalid",
    }
    rows = preview(reader, *expected)
    assert dict(zip(expected, (row["status"] for row in rows), strict=True)) == expected
    assert all(row["message"] and not row["finding"] for row in rows if row["status"] != "matched")


def test_a_box_takes_the_result_in_place_of_its_image(reader):
    box = {"x": 9, "y": 9, "w": 50, "h": 50}
    drawn = post(reader, "findings/", image=finding(reader, "A1", "L")["image"], box=box)
    assert preview(reader, "A1,L,B2")[0]["finding"] == drawn["id"]


def test_a_result_for_the_other_breast_records_nothing_at_all(reader):
    entries = [
        {"finding": finding(reader, "A1", side)["id"], "value": "benign", "side": "L"}
        for side in "LR"
    ]
    assert reader.post("/api/v1/pathology/", {"entries": entries}).status_code == 409
    assert not confirmed_labels().exists()


def test_a_missing_column_is_named(reader):
    assert "side" in send(reader, "patient,result\nA1,benign").json()["detail"]


@pytest.mark.parametrize(
    ("value", "wordings"),
    [
        (
            "malignant",
            ["MALIGNANT", "B5b: Invasive ductal carcinoma, grade II.", "High-grade DCIS"],
        ),
        ("benign", ["Benign - fibroadenoma", "B2", "No evidence of malignancy", "non-malignant"]),
        (None, ["", "B3", "B1", "no DCIS", "suspicious for carcinoma", "malignant?", "positive"]),
        (None, ["lobular carcinoma in situ", "fibroadenoma; DCIS", "benign, with atypia"]),
    ],
)
def test_only_unmistakable_wording_gets_a_class(value, wordings):
    assert [classify(wording) for wording in wordings] == [value] * len(wordings)
