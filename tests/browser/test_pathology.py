import pytest
from playwright.sync_api import expect

from tests.browser.cases import file, findings, new_case, open_case, press, statements
from tests.browser.site import assert_accessible

pytestmark = pytest.mark.browser


def confirmed(site, study):
    return findings(site, study)[0]["confirmed"]


def test_a_laboratory_file_is_previewed_and_then_recorded_by_finding_and_side(site):
    site.expect_error("status of 400")
    left, right = (new_case(site, "LAB-1", ImageLaterality=side) for side in "LR")
    twins = [new_case(site, "LAB-2", ImageLaterality="R") for _ in range(2)]
    lines = [
        "Patient ID;Side;Result",
        "LAB-1;Left;Malignant",
        "LAB-2;right;benign",
        "NOBODY;L;benign",
    ]
    page = site.open("/pathology")
    page.set_input_files("#pathology-file", file("wrong.csv", b"colour,shape\nred,round\n"))
    expect(page.get_by_role("alert")).to_contain_text("column")

    page.set_input_files("#pathology-file", file("lab.csv", "\r\n".join(lines).encode()))

    summary = page.get_by_role("main").get_by_role("status")
    expect(summary).to_have_text("3 rows · 1 to choose · 1 no match · 1 matched")
    assert confirmed(site, left) is None
    assert_accessible(page)
    page.get_by_label("Finding for line 3").select_option(twins[1]["findings"][0]["id"])
    page.get_by_role("button", name="Record 2 results").click()
    expect(summary).to_contain_text("already recorded")
    assert confirmed(site, left) == {"value": "malignant", "evidence": "pathology"}
    assert confirmed(site, twins[1]) == {"value": "benign", "evidence": "pathology"}
    assert confirmed(site, right) is confirmed(site, twins[0]) is None


def test_one_result_is_entered_in_the_reading_room(site):
    study = new_case(site, "LAB-3")
    page = open_case(site, study)

    press(page, "d", "Shift+P")
    page.get_by_role("radio", name="Malignant").check()
    page.get_by_label("Note").fill("Core biopsy")
    assert_accessible(page)
    press(page, "Enter")

    expect(statements(page)).to_contain_text("Core biopsy")
    expect(page.get_by_role("heading", name="Finding 1")).to_contain_text("Right")
    assert confirmed(site, study) == {"value": "malignant", "evidence": "pathology"}
