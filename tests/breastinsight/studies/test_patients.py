import pytest

from breastinsight.reviews.selectors import confirmed_labels, training_labels
from breastinsight.studies.models import Patient
from tests.breastinsight.files import case, dicom, first_finding, get, post, rows, upload


def attach(api, study, **form):
    return api.put(f"/api/v1/studies/{study}/patient/", form)


def found(api, text):
    return [row["id"] for row in rows(api, HTTP_X_SEARCH=text)]


def test_an_upload_is_attached_corrected_and_detached(reader):
    study = upload(reader)
    attach(reader, study, identifier="WRONG-1")
    assert found(reader, "wrong") == [study]
    attach(reader, study, identifier="RIGHT-2", name="Test, Patient")
    assert (found(reader, "wrong"), found(reader, "right")) == ([], [study])
    assert [p["identifier"] for p in get(reader, "patients/", HTTP_X_SEARCH="test")["results"]] == [
        "RIGHT-2"
    ]
    assert attach(reader, study).json()["patient"]["identifier"] == ""
    assert Patient.objects.count() == 1


def test_a_late_file_follows_its_corrected_study(reader):
    study = upload(reader, dicom())
    attach(reader, study, identifier="CORRECTED")
    assert upload(reader, dicom()) == study


def test_an_exclusion_keeps_a_patient_out_of_training_even_once_identified(reader, models):
    study = case(reader)
    post(reader, f"findings/{first_finding(reader, study)['id']}/labels/", value="benign")
    assert training_labels("ultrasound").count() == 1
    reader.patch(f"/api/v1/patients/{Patient.objects.get().pk}/", {"excluded_from_training": True})
    attach(reader, study, identifier="MRN-9")
    assert training_labels("ultrasound").count() == 0


def test_phantoms_are_scored_marked_and_kept_from_real_data(reader, work):
    real = get(reader, f"studies/{upload(reader, dicom())}/")["patient"]["id"]
    studies = post(reader, "studies/phantoms/")["studies"]
    work()
    phantoms = [row for row in rows(reader) if row["id"] in studies]
    assert len(phantoms) == 6
    assert all(row["synthetic"] and row["p_malignant"] is not None for row in phantoms)
    post(reader, f"findings/{first_finding(reader, studies[0])['id']}/labels/", value="malignant")
    assert (confirmed_labels().count(), confirmed_labels(synthetic=True).count()) == (0, 1)
    assert attach(reader, studies[0], patient=real).status_code == 409
    assert attach(reader, studies[0], identifier="MRN-1").json()["patient"]["id"] != real


def test_fusion_is_per_breast_leaves_priors_out_and_lowers_no_priority(reader, models):
    def scored(number, side, day, **result):
        tags = {"StudyInstanceUID": f"1.2.{number}", "ImageLaterality": side, "StudyDate": day}
        return case(reader, dicom(**tags), **result)

    suspicious = scored(1, "L", "20240301", p=0.8)
    scored(2, "L", "20240220", p=0.02, modality="mammography")
    scored(3, "L", "20210101", p=0.4, modality="mammography")
    scored(4, "R", "20240301", p=0.3)
    patient = get(reader, f"patients/{Patient.objects.get().pk}/")
    left, right = patient["fusion"]
    assert (left["p_malignant"], right["p_malignant"]) == pytest.approx((0.41, 0.3))
    assert [(i["modality"], i["weight"]) for i in left["inputs"]] == [
        ("mammography", 0.5),
        ("ultrasound", 0.5),
    ]
    assert (left["any_suspicious"], left["validated"]) == (True, False)
    assert patient["studies"][-1]["date"] == "2021-01-01"
    assert rows(reader)[0]["id"] == suspicious
