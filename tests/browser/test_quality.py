"""The quality page, on a site of its own with a simulated year behind it."""

import pytest
from playwright.sync_api import expect

from tests.browser.site import Site, assert_accessible
from tests.server import running_server

pytestmark = pytest.mark.browser

PAST = """
from pathlib import Path
from tests.history import add_history
from tests.labelled import Hospital

add_history(900)
add_history(60, days=(0, 20), seed=1, scanner="Newcomer <i>X</i>", refusals=0.6)
Hospital(Path.cwd()).imports(calibration=60, validation=6)
"""


@pytest.fixture(scope="module")
def shared_site(browser, tiny_bundle, tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("quality")) as server:
        server.manage("shell", "--command", PAST)
        yield Site(browser, server)


def test_an_alert_leads_to_the_scanner_that_drifted(site):
    page = site.open("/federation")
    page.get_by_role("link", name="Quality Drift alert").click()
    refused = page.get_by_role("region", name="Refused")
    expect(refused).to_contain_text("of 960 findings")
    for chart in ("Agreement", "Accuracy", "Results", "Calibration"):
        expect(page.get_by_role("figure", name=chart).locator("circle").first).to_be_visible()
    assert_accessible(page)

    page.get_by_role("alert").get_by_role("link", name="Newcomer <i>X</i>").click()
    expect(refused).to_contain_text("of 60 findings")
    page.reload()
    expect(refused).to_contain_text("of 60 findings")
    page.get_by_role("button", name="Scanner: Newcomer").click()

    page.get_by_role("button", name="70+").click()
    page.get_by_label("Period").select_option("all")
    rate = site.api.get("/quality/", params={"age_band": "70+"}).json()["overall"]["sensitivity"]
    sensitivity = page.get_by_role("region", name="Sensitivity")
    expect(sensitivity).to_contain_text(f"{rate['events']} of {rate['total']} cancers")


def test_a_reader_who_reads_first_is_shown_nothing_of_unread_studies(site):
    page = site.open("/quality", user=site.user("blind", "radiologist", read_first=True))
    expect(page.get_by_text("No result to measure")).to_be_visible()
    expect(page.get_by_role("note")).to_contain_text("only the studies that you have read")
    expect(page.get_by_role("img", name="Drift alert")).to_have_count(0)
    assert_accessible(page)


def test_recalibration_makes_a_candidate_that_goes_through_the_gate(site):
    page = site.open("/quality", user=site.user("reader", "radiologist"))
    page.get_by_role("button", name="Recalibrate").click()
    expect(page.get_by_role("dialog")).to_contain_text("60 calibration cases, 20 malignant")
    page.get_by_role("dialog").get_by_role("button", name="Recalibrate").click()
    page.get_by_role("link", name="Review v2").click(timeout=240_000)

    expect(page.get_by_role("row", name="Origin")).to_contain_text("Recalibrated")
    expect(page.get_by_text("Candidate", exact=True)).to_be_visible()
    expect(page.get_by_role("table", name="Comparison with v1")).to_be_visible()
