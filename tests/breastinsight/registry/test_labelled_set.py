from collections import Counter

import pytest
from django.conf import settings
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

from breastinsight.analyses.models import Analysis
from breastinsight.registry.candidates import Draft, add_candidate
from breastinsight.registry.labelled_set import count_new_labels, labelled_set
from breastinsight.registry.patient_keys import patient_key, split_of
from breastinsight.reviews.labels import add_flag, record_outcome
from breastinsight.rounds.folders import site_folder, work_lock
from breastinsight.rounds.offers import refresh_offers
from breastinsight.studies.patients import attach, exclude_from_training, patient_for
from ml.models.bundle import Bundle


def sizes():
    found = labelled_set("ultrasound")
    splits = ("training", "calibration", "validation", "unusable")
    return {split: len(cases) for split in splits if (cases := getattr(found, split))}


def note_use(hospital):
    cases = [case.ref for case in labelled_set("ultrasound").training]
    add_candidate(Draft(Bundle.load(hospital.active.path), hospital.active, "", cases), "local")


@given(st.text("abcXYZ-0123456789", min_size=1))
def test_a_patient_is_the_same_however_the_number_is_typed(identifier):
    assert patient_key(b"key", f" {identifier.upper()} ") == patient_key(b"key", identifier.lower())
    assert patient_key(b"key", identifier) != patient_key(b"another key", identifier)


def test_patients_are_split_sixty_twenty_twenty():
    counts = Counter(split_of(patient_key(b"key", str(number))) for number in range(10_000))
    shares = [counts[split] / 10_000 for split in ("training", "calibration", "validation")]
    assert shares == pytest.approx([0.6, 0.2, 0.2], abs=0.015)


def test_a_read_made_after_the_answer_trains_but_never_measures(hospital):
    for split in ("training", "calibration", "validation"):
        hospital.reads(split, evidence="informed_read")
    assert sizes() == {"training": 1, "unusable": 2}


def test_pathology_makes_a_waiting_case_usable_with_its_own_label(hospital):
    finding = hospital.reads("validation", "benign", "informed_read")
    record_outcome(finding, None, "malignant", "pathology")
    assert [case.ref.label for case in labelled_set("ultrasound").validation] == ["malignant"]


def test_readers_who_disagree_give_no_label(hospital, make_user):
    finding = hospital.reads(evidence="blind_read")
    record_outcome(finding, make_user("radiologist"), "malignant", "blind_read")
    assert sizes() == {}


def test_phantoms_and_images_without_a_score_stay_out(hospital):
    hospital.reads(synthetic=True)
    hospital.reads().analyses.update(status=Analysis.Status.REFUSED, p_malignant=None)
    assert sizes() == {}


def test_exclusion_covers_the_patients_imported_cases_too(hospital, make_user):
    by_number, by_picture, _ = hospital.imports(training=3)
    exclude_from_training(patient_for(by_number.patient.lower()), make_user(), True)
    exclude_from_training(hospital.reads(path=by_picture.path).study.patient, make_user(), True)
    assert sizes() == {"training": 1}


def test_a_picture_both_imported_and_read_counts_once_with_the_readers_label(hospital):
    [imported] = hospital.imports(training=1)
    hospital.reads(label="malignant", path=imported.path)
    assert [case.ref.label for case in labelled_set("ultrasound").usable] == ["malignant"]


def test_a_patient_who_is_given_a_trained_on_study_no_longer_validates(hospital, make_user):
    trained, kept_back = hospital.reads("training"), hospital.reads("validation")
    note_use(hospital)
    attach(trained.study_id, make_user(), kept_back.study.patient)
    assert sizes() == {"unusable": 2}


def test_a_label_is_new_until_a_version_has_trained_on_it(hospital):
    finding = hospital.reads(evidence="informed_read")
    hospital.reads("validation")
    assert count_new_labels(labelled_set("ultrasound")) == 1
    note_use(hospital)
    assert count_new_labels(labelled_set("ultrasound")) == 0
    record_outcome(finding, None, "malignant", "pathology")
    assert count_new_labels(labelled_set("ultrasound")) == 1


def test_training_is_offered_no_validation_case_and_nothing_that_names_a_patient(hospital):
    path, tags = hospital.picture("benign"), PngImagePlugin.PngInfo()
    tags.add_text("Patient", "Secret^Name")
    Image.open(path).copy().save(path, pnginfo=tags)
    finding = hospital.reads(path=path)
    hospital.imports(calibration=2, validation=3)
    refresh_offers()
    offer = site_folder().offered("ultrasound")
    assert (len(offer.cases), len(offer.holdout)) == (1, 2)
    stored = b"".join(p.read_bytes() for p in settings.DATA_DIR.rglob("*") if p.is_file())
    assert b"Secret^Name" in finding.image.path.read_bytes()
    assert b"Secret^Name" not in stored
    assert b"MRN-" not in stored


def test_an_excluded_patients_copy_is_deleted_once_no_round_can_be_reading_it(hospital, make_user):
    finding = hospital.reads()
    refresh_offers()
    [case] = site_folder().offered("ultrasound").cases.values()
    exclude_from_training(finding.study.patient, make_user(), True)
    with work_lock():
        refresh_offers()
    assert not site_folder().offered("ultrasound").cases
    assert case.path.exists()
    refresh_offers()
    assert not case.path.exists()


def test_a_damaged_upload_costs_only_its_own_case(hospital):
    hospital.reads().image.path.write_bytes(b"damaged on disk")
    hospital.reads()
    refresh_offers()
    assert len(site_folder().offered("ultrasound").cases) == 1
    assert sizes() == {"training": 1, "unusable": 1}
    assert count_new_labels(labelled_set("ultrasound")) == 1


def test_an_image_analysed_against_advice_counts_only_as_a_lesion(hospital):
    for label in ("normal", "benign"):
        hospital.reads(label=label).analyses.update(forced=True)
    assert [case.ref.label for case in labelled_set("ultrasound").usable] == ["benign"]


def test_the_console_gets_counts(hospital, admin, make_user):
    hospital.imports(training=3, validation=2)
    add_flag(hospital.reads(label="malignant"), make_user("clinician"))
    [shown] = admin.get("/api/v1/labelled-set/").json()
    assert shown["training"] == {"cases": 4, "patients": 4, "cancers": 2}
    assert (shown["flagged"], shown["imported"], shown["new_labels"]) == (1, 5, 4)
