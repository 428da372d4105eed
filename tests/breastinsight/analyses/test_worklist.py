import csv
import io
from urllib.parse import quote

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from breastinsight.studies import search
from tests.breastinsight.files import case, conclude, dicom, first_finding, get, post, rows, upload

pytestmark = pytest.mark.usefixtures("models")


def ids(api, query="", **options):
    return [row["id"] for row in rows(api, query, **options)]


def test_the_most_urgent_comes_first_and_each_row_says_why(reader):
    case(reader, p=0.01)
    case(reader, status="refused", reason="A photograph.")
    case(reader, p=0.3)
    case(reader, p=0.6)
    case(reader, status="failed", reason="No backbone.")
    case(reader, p=0.2, needs_review=True)
    case(reader, p=0.95)
    upload(reader)
    assert [(row["standing"], row["p_malignant"]) for row in rows(reader)] == [
        ("suspicious", 0.95),
        ("suspicious", 0.6),
        ("uncertain", 0.2),
        ("indeterminate", 0.3),
        ("failed", None),
        ("not_analysed", None),
        ("pending", None),
        ("low_suspicion", 0.01),
    ]
    assert all(row["why"] for row in rows(reader))


def test_a_study_shows_its_worst_finding_and_never_hides_an_unanalysed_image(reader):
    case(reader, dicom(), p=0.01)
    case(reader, dicom(), status="refused", reason="Doppler.")
    assert [(r["standing"], r["not_analysed_count"]) for r in rows(reader)] == [("not_analysed", 1)]
    case(reader, dicom(), p=0.8)
    [row] = rows(reader)
    assert (row["standing"], row["image_count"], row["not_analysed_count"]) == ("suspicious", 3, 1)


def test_a_low_score_against_the_gates_advice_does_not_reassure(reader):
    case(reader, p=0.01, forced=True)
    assert rows(reader)[0]["standing"] == "uncertain"


def test_a_box_answers_a_mammograms_request_for_one(reader):
    study = case(reader, status="needs_roi", modality="mammography", reason="Draw a box.")
    assert rows(reader)[0]["standing"] == "needs_roi"
    box = {"x": 9, "y": 9, "w": 50, "h": 50}
    post(reader, "findings/", image=first_finding(reader, study)["image"], box=box)
    conclude(p=0.01, modality="mammography")
    assert [(r["standing"], r["not_analysed_count"]) for r in rows(reader)] == [
        ("low_suspicion", 0)
    ]


def test_a_signed_study_sinks_until_another_image_arrives(reader):
    urgent, calm = case(reader, dicom(), p=0.9), case(reader, p=0.01)
    post(reader, f"studies/{urgent}/sign/")
    assert ids(reader) == [calm, urgent]
    case(reader, dicom(), p=0.2)
    assert ids(reader, "view=unread") == [urgent, calm]


def test_a_read_study_makes_way_for_unread_ones(reader):
    urgent, calm = case(reader, p=0.9), case(reader, p=0.01)
    post(reader, f"findings/{first_finding(reader, urgent)['id']}/labels/", value="benign")
    assert ids(reader) == [calm, urgent]


def test_each_view_holds_its_studies(reader, api_as):
    other = api_as("radiologist")
    untouched, flagged, biopsy, disputed = (case(other) for _ in range(4))
    path = {study: f"findings/{first_finding(reader, study)['id']}" for study in ids(reader)}
    post(other, f"{path[flagged]}/flags/")
    post(other, f"{path[biopsy]}/labels/", value="malignant")
    post(other, f"{path[disputed]}/labels/", value="normal")
    post(reader, f"{path[disputed]}/labels/", value="benign")
    views = {
        "all": [untouched, flagged, disputed, biopsy],
        "mine": [disputed],
        "unread": [untouched, flagged],
        "flagged": [flagged],
        "awaiting_pathology": [biopsy],
        "disagreement": [disputed],
    }
    assert {view: ids(reader, f"view={view}") for view in views} == views
    assert get(reader, "studies/counts/") == {view: len(held) for view, held in views.items()}


@pytest.mark.parametrize("common", [search.COMMON, 1], ids=["rare words", "common words"])
def test_search_takes_the_starts_of_words_however_they_are_typed(reader, monkeypatch, common):
    monkeypatch.setattr(search, "COMMON", common)
    tags = {"SpecificCharacterSet": "ISO_IR 192", "PatientID": "MRN-0042", "AccessionNumber": "A77"}
    study = upload(reader, dicom(PatientName="Tëst-Øne^Zoé", **tags))
    upload(reader, dicom(PatientName="Test^Other", PatientID="X"))
    for text in ("zoe", "ZOÉ test", "øn", "mrn0042", "MRN-00", "42", "a77"):
        assert ids(reader, HTTP_X_SEARCH=quote(text)) == [study], text
    for text in ("zoe other", "oe", "%", "' or 1=1 --", "\0"):
        assert ids(reader, HTTP_X_SEARCH=quote(text)) == [], text


def test_filters_sorting_and_pages(reader):
    old = case(reader, dicom(StudyDate="20200101"), p=0.9, modality="mammography")
    new = case(reader, p=0.01)
    assert ids(reader, "ordering=-date") == [new, old]
    for query in ("modality=mammography", "standing=suspicious", "date_to=2021-01-01"):
        assert ids(reader, query) == [old]
    first, second = (get(reader, f"studies/?page_size=1&page={page}") for page in (1, 2))
    assert (first["has_next"], second["has_next"], second["count"]) == (True, False, 2)
    assert "View" in reader.get("/api/v1/studies/?view=odd").json()["detail"]


def test_a_page_and_a_study_take_the_same_queries_at_any_size(reader):
    def queries(study):
        for _ in range(2):  # the first look is noted
            with CaptureQueriesContext(connection) as captured:
                rows(reader), get(reader, f"studies/{study}/")
        return len(captured)

    few = queries(case(reader, dicom()))
    for _ in range(4):
        case(reader)
        study = case(reader, dicom())
    assert queries(study) == few


def test_the_export_follows_the_filters_and_keeps_names_as_text(reader):
    case(reader, dicom(PatientName="+1+1^Zoé", SpecificCharacterSet="ISO_IR 192"), p=0.9)
    case(reader, p=0.01)
    content = b"".join(reader.get("/api/v1/studies/export/?standing=suspicious").streaming_content)
    [row] = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert (row["patient_name"], row["p_malignant"]) == ("'+1+1, Zoé", "0.900")
