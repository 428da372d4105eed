"""What counts, from upload and label to the quality page's API."""

from breastinsight.analyses.findings import analyse_again
from breastinsight.reviews.labels import record_outcome, record_read, withdraw
from breastinsight.reviews.readings import involve
from breastinsight.studies.models import Study


def counts(report, *names):
    return [(report["overall"][name]["events"], report["overall"][name]["total"]) for name in names]


def informed_read(finding, api_as, value):
    reader = api_as("radiologist")
    reader.get(f"/api/v1/studies/{finding.study_id}/")
    return record_read(finding, reader.user, value)


def test_each_rate_counts_the_findings_that_its_definition_names(analysed, quality):
    cases = {
        "malignant": ["suspicious", "suspicious", "indeterminate", "low_suspicion"],
        "benign": ["suspicious", "indeterminate", "low_suspicion"],
        "normal": ["low_suspicion"],
    }
    for truth, verdicts in cases.items():
        for verdict in verdicts:
            record_outcome(analysed(verdict), None, truth, "pathology")
    analysed("indeterminate", needs_review=True)
    analysed("refused")

    report = quality()
    assert counts(report, "sensitivity", "missed", "specificity") == [(2, 4), (1, 4), (2, 3)]
    assert counts(report, "pathology_agreement") == [(4, 6)]
    assert counts(report, "uncertain", "indeterminate", "refused") == [(1, 9), (3, 9), (1, 10)]


def test_phantoms_never_count(analysed, quality):
    record_outcome(analysed("suspicious", synthetic=True), None, "malignant", "pathology")
    analysed("refused", synthetic=True)

    report = quality()
    assert not any(rate["total"] for rate in report["overall"].values())
    assert report["timeline"] == report["calibration"] == report["groups"]["modality"] == []


def test_only_a_score_or_a_refusal_counts(analysed, quality):
    for status in ("failed", "needs_roi", "no_model"):
        analysed(status)
    assert counts(quality(), "refused") == [(0, 0)]


def test_a_score_given_against_the_gates_advice_is_still_a_refusal(analysed, quality):
    record_outcome(analysed("low_suspicion", forced=True), None, "malignant", "pathology")
    assert counts(quality(), "refused", "missed") == [(1, 1), (0, 0)]


def test_a_read_made_after_the_answer_measures_agreement_but_not_accuracy(
    analysed, quality, api_as, make_user
):
    informed_read(analysed("suspicious"), api_as, "malignant")
    record_read(analysed("low_suspicion"), make_user("radiologist"), "malignant")

    report = quality()
    assert counts(report, "informed_agreement", "blind_agreement") == [(1, 1), (0, 1)]
    assert counts(report, "sensitivity") == [(0, 1)]
    assert report["calibration"][0]["cases"] == 1


def test_pathology_decides_accuracy_and_the_read_still_counts_for_agreement(
    analysed, quality, make_user
):
    finding = analysed("suspicious")
    record_read(finding, make_user("radiologist"), "malignant")
    record_outcome(finding, None, "benign", "pathology")

    report = quality()
    assert counts(report, "blind_agreement", "pathology_agreement") == [(1, 1), (0, 1)]
    assert counts(report, "sensitivity", "specificity") == [(0, 0), (0, 1)]


def test_a_disputed_label_counts_again_once_the_dissent_is_undone(analysed, quality, make_user):
    finding, first, second = analysed("suspicious"), *map(make_user, ["radiologist"] * 2)
    record_read(finding, first, "malignant")
    dissent = record_read(finding, second, "benign")
    assert counts(quality(), "sensitivity", "specificity", "blind_agreement") == [(0, 0)] * 3

    withdraw(dissent, second)
    assert counts(quality(), "sensitivity", "blind_agreement") == [(1, 1)] * 2


def test_analysing_a_labelled_finding_again_cannot_erase_a_miss(
    analysed, answer, quality, make_user
):
    finding = analysed("low_suspicion")
    record_outcome(finding, None, "malignant", "pathology")
    analyse_again(finding.pk, make_user("radiologist"))
    answer("suspicious")
    assert counts(quality(), "missed", "refused") == [(1, 1), (0, 1)]


def test_a_deleted_study_stops_counting(analysed, quality, api_as):
    study = analysed("suspicious").study_id
    assert api_as("radiologist").delete(f"/api/v1/studies/{study}/").status_code == 204
    assert not Study.objects.exists()
    assert counts(quality(), "refused") == [(0, 0)]


def test_ages_fall_into_bands_and_an_unknown_one_into_its_own(analysed, quality):
    for age in (None, 39, 40, 69, 70, 101):
        analysed("suspicious", image={"age": age})
    bands = {g["name"]: g["rates"]["refused"]["total"] for g in quality()["groups"]["age_band"]}
    assert bands == {"": 1, "0-39": 1, "40-49": 1, "60-69": 1, "70+": 2}


def test_nothing_about_an_unread_study_reaches_a_reader_who_reads_first(analysed, quality, api_as):
    reader = api_as("radiologist")
    reader.patch("/api/v1/session/", {"read_first": True})
    reader.user.refresh_from_db()
    record_read(analysed("low_suspicion"), reader.user, "benign")
    before = quality(reader)

    unread = analysed("suspicious", needs_review=True, image={"scanner": "The only one"})
    record_outcome(unread, None, "malignant", "pathology")
    involve(unread.study, reader.user)
    assert quality(reader) == before
    assert quality(reader, scanner="The only one")["timeline"] == []

    record_read(unread, reader.user, "malignant")
    assert counts(quality(reader), "suspicious", "blind_agreement") == [(1, 2), (2, 2)]
