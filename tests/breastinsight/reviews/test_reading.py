import io

import pytest
from pypdf import PdfReader

from breastinsight.quality.models import Observation
from breastinsight.reviews.models import Report
from breastinsight.reviews.selectors import confirmed_labels, training_labels
from tests.breastinsight.files import case, conclude, dicom, first_finding, get, post, rows, upload

pytestmark = pytest.mark.usefixtures("models")


def label(api, finding, value, **form):
    return post(api, f"findings/{finding['id']}/labels/", value=value, **form)


def confirmed():
    return [(label.value, label.evidence) for label in confirmed_labels()]


def report(api, reading):
    response = api.get(f"/api/v1/readings/{reading['id']}/report/")
    return PdfReader(io.BytesIO(b"".join(response.streaming_content)))


def test_a_clinicians_flag_is_no_label_and_only_they_can_undo_it(api_as, reader):
    clinician = api_as("clinician")
    study = case(clinician)
    flag = post(clinician, f"findings/{first_finding(clinician, study)['id']}/flags/", note="Why?")
    assert rows(reader)[0]["flagged"] and confirmed() == []
    assert first_finding(reader, study)["flags"][0]["note"] == "Why?"
    assert reader.delete(f"/api/v1/flags/{flag['id']}/").status_code == 404
    clinician.delete(f"/api/v1/flags/{flag['id']}/")
    assert not rows(reader)[0]["flagged"]


def test_undo_brings_back_the_earlier_read(reader):
    finding = first_finding(reader, case(reader))
    first, second = label(reader, finding, "benign"), label(reader, finding, "malignant")
    reader.delete(f"/api/v1/labels/{second['id']}/")
    assert confirmed() == [("benign", "informed_read")]
    reader.delete(f"/api/v1/labels/{first['id']}/")
    assert confirmed() == []
    assert not rows(reader)[0]["read"] and not rows(reader)[0]["read_by_me"]


def test_readers_who_disagree_wait_for_adjudication_and_pathology_outranks_it(reader, api_as):
    study = case(reader)
    finding = first_finding(reader, study)
    label(reader, finding, "benign")
    early = reader.post(
        f"/api/v1/findings/{finding['id']}/labels/", {"value": "benign", "basis": "adjudication"}
    )
    assert early.status_code == 409
    label(api_as("radiologist"), finding, "malignant")
    assert confirmed() == [] and first_finding(reader, study)["in_disagreement"]
    label(api_as("radiologist"), finding, "benign", basis="adjudication")
    assert confirmed() == [("benign", "informed_read")]
    label(reader, finding, "malignant", basis="pathology")
    assert confirmed() == [("malignant", "pathology")]
    assert len(first_finding(reader, study)["labels"]) == 4


@pytest.mark.parametrize("status", ["refused", "needs_roi"])
def test_a_label_on_what_the_model_cannot_take_does_not_train_it(reader, status):
    label(reader, first_finding(reader, case(reader, status=status)), "malignant")
    assert not training_labels("ultrasound").exists()


def test_a_signed_read_is_one_page_with_image_heat_map_finding_model_and_reader(api_as, models):
    reader = api_as("radiologist", name="Reader <b>One")
    tags = {"PatientName": "Тест^Åsa", "SpecificCharacterSet": "ISO_IR 192", "ImageLaterality": "L"}
    study = case(reader, dicom(**tags), p=0.87)
    label(reader, first_finding(reader, study), "malignant")
    reading = post(reader, f"studies/{study}/sign/", birads="4C", impression="Irregular. " * 350)
    [page] = report(api_as("clinician"), reading).pages
    text = " ".join(page.extract_text().split())
    expected = ("Тест, Åsa", "left breast", "Malignant", "0.87", "BI-RADS 4C", "Reader <b>One")
    for words in (*expected, models[0].identity, "not a certified"):
        assert words in text
    assert len(page.images) == 2


def test_signing_again_amends_and_keeps_the_earlier_report(reader):
    study = case(reader, status="refused", reason="A photograph.")
    post(reader, f"studies/{study}/sign/", birads="5")
    assert rows(reader)[0]["awaiting_pathology"]
    text = (
        report(reader, post(reader, f"studies/{study}/sign/", birads="0")).pages[0].extract_text()
    )
    assert "BI-RADS 0" in text and "Not analysed" in text
    assert Report.objects.count() == 2 and not rows(reader)[0]["awaiting_pathology"]


def test_a_study_is_not_signed_while_it_waits_for_the_model(reader):
    assert reader.post(f"/api/v1/studies/{upload(reader)}/sign/").status_code == 409
    assert get(reader, "studies/counts/")["unread"] == 1


@pytest.mark.parametrize("change", ["patient", "side", "new read", "undo"])
def test_a_change_that_makes_the_report_untrue_ends_the_signature(reader, change):
    study = case(reader, dicom(ImageLaterality="L"))
    finding = first_finding(reader, study)
    read = label(reader, finding, "benign")
    reading = post(reader, f"studies/{study}/sign/")
    method, path, body = {
        "patient": (reader.put, f"studies/{study}/patient", {"identifier": "OTHER"}),
        "side": (reader.patch, f"findings/{finding['id']}", {"laterality": "R"}),
        "new read": (reader.post, f"findings/{finding['id']}/labels", {"value": "malignant"}),
        "undo": (reader.delete, f"labels/{read['id']}", None),
    }[change]
    assert method(f"/api/v1/{path}/", body).status_code < 300
    assert not rows(reader)[0]["signed"]
    assert reader.get(f"/api/v1/readings/{reading['id']}/report/").status_code == 404
    assert reader.delete(f"/api/v1/studies/{study}/").status_code == 409


def test_pathology_and_a_colleagues_read_leave_a_signature_standing(reader, api_as):
    study = case(reader)
    post(reader, f"studies/{study}/sign/")
    label(reader, first_finding(reader, study), "benign", basis="pathology")
    label(api_as("radiologist"), first_finding(reader, study), "benign")
    assert rows(reader)[0]["signed"]


@pytest.mark.parametrize(("whole_read", "kept"), [("benign", 1), ("malignant", 2)])
def test_a_malignant_box_answers_the_read_of_its_whole_image(api_as, whole_read, kept):
    reader = api_as("radiologist", read_first=True)
    whole = first_finding(reader, case(reader))
    label(reader, whole, whole_read)
    box = post(reader, "findings/", image=whole["image"], box={"x": 9, "y": 9, "w": 50, "h": 50})
    conclude()
    label(reader, box, "malignant", basis="pathology")
    assert [label.value for label in training_labels("ultrasound")] == ["malignant"] * kept
    assert not Observation.objects.filter(truth="benign").exists()
    assert not rows(reader)[0]["awaiting_pathology"]


def test_a_label_fixes_the_modality_and_pathology_fixes_the_side(reader):
    finding = first_finding(reader, case(reader, dicom(ImageLaterality="L")))
    path = f"/api/v1/findings/{finding['id']}/"
    label(reader, finding, "benign")
    assert reader.post(f"{path}analyse/", {"modality": "histopathology"}).status_code == 409
    assert reader.patch(path, {"laterality": "R"}).json()["laterality"] == "R"
    label(reader, finding, "benign", basis="pathology")
    assert reader.patch(path, {"laterality": "L"}).status_code == 409
