from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.training.manifest import Case, ManifestError
from ml.training.splits import patient_folds, training_cases


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from(["benign", "malignant"]))))
def test_folds_hold_every_case_once_and_share_no_patient(more):
    rows = [(patient, "benign") for patient in range(3)] + more
    cases = [Case(Path(str(i)), label, str(patient)) for i, (patient, label) in enumerate(rows)]
    folds = patient_folds(cases, 3)
    assert sorted(c.path for fold in folds for c in fold) == sorted(c.path for c in cases)
    assert sum(len({c.patient for c in fold}) for fold in folds) == len({p for p, _ in rows})


def case(folder, content, patient, split=""):
    path = folder / f"{content}-{patient}"
    path.write_text(content)
    return Case(path, "benign", patient, split=split)


def test_the_test_split_never_trains(tmp_path):
    kept = case(tmp_path, "a", "1", "train")
    assert training_cases([kept, case(tmp_path, "b", "2", "test")]) == [kept]


def test_a_patient_on_both_sides_is_refused(tmp_path):
    with pytest.raises(ManifestError, match="also in the test split"):
        training_cases([case(tmp_path, "a", "1"), case(tmp_path, "b", "1", "test")])


def test_one_image_under_two_patients_is_refused(tmp_path):
    with pytest.raises(ManifestError, match="same image"):
        training_cases([case(tmp_path, "a", "1"), case(tmp_path, "a", "2", "test")])
