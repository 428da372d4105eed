import pytest
from playwright.sync_api import expect

from tests.browser.cases import new_case, open_case, png, press, scan, upload, viewports
from tests.browser.site import assert_accessible

pytestmark = pytest.mark.browser


def test_a_patient_has_a_history_a_fused_score_and_priors_side_by_side(site):
    new_case(site, "HISTORY-1", "benign", StudyDate="20240305", ImageLaterality="L")
    new_case(site, "HISTORY-1", StudyDate="20250410", ImageLaterality="L")
    page = site.open("/patients", timezone_id="America/Los_Angeles")
    page.get_by_role("searchbox").fill("history")
    page.get_by_role("link", name="HISTORY-1").click()

    expect(page.get_by_label("History").locator("tbody tr")).to_contain_text(
        ["10 Apr 2025", "5 Mar 2024"]
    )
    left = page.get_by_role("region", name="Left breast")
    expect(left).to_contain_text("Not validated on paired data")
    expect(left.get_by_role("row", name="Ultrasound")).to_contain_text("10 Apr 2025")
    expect(page.get_by_role("region", name="Right breast")).to_contain_text("No ultrasound")
    assert "HISTORY" not in page.title()
    page.get_by_label("Exclude from training").click()
    expect(page.get_by_label("Exclude from training")).to_be_checked()
    assert_accessible(page)

    press(page, "c")

    expect(viewports(page)).to_contain_text(["10 Apr 2025", "5 Mar 2024"])
    expect(page.get_by_role("img", name="Heat map")).to_have_count(2)
    press(page, "t", "i")
    expect(viewports(page).last).to_contain_text("Inverted")
    expect(viewports(page).first).not_to_contain_text("Inverted")
    assert_accessible(page)


def test_an_upload_is_attached_to_a_patient_and_the_attachment_corrected(site):
    new_case(site, "RIGHTFUL-1")
    page = open_case(site, upload(site, png(scan(), "loose.png")))
    heading = page.get_by_role("heading", level=1)

    press(page, "Shift+A")
    page.get_by_text("A new patient").click()
    page.get_by_label("Patient id").fill("WRONG-1")
    press(page, "Enter")
    expect(heading).to_have_text("WRONG-1")

    page.get_by_role("button", name="More for this study").click()
    page.get_by_role("menuitem", name="Correct the patient").click()
    page.get_by_label("Name or patient id").fill("rightful")
    page.get_by_role("radio", name="RIGHTFUL-1").check()
    assert_accessible(page)
    page.get_by_role("button", name="Attach").click()

    heading.get_by_role("link", name="RIGHTFUL-1").click()
    expect(page.get_by_label("History").locator("tbody tr")).to_have_count(2)
