import re

import pytest
from playwright.sync_api import expect

from tests.browser.cases import findings, new_case, open_case, press
from tests.browser.site import PASSWORD, assert_accessible

pytestmark = pytest.mark.browser


def navigation(page):
    return page.get_by_role("navigation", name="Main").get_by_role("link")


def sign_in(page, username, password=PASSWORD):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    press(page, "Enter")


def test_an_administrator_adds_an_auditor_who_sees_only_the_trail(site):
    site.expect_error("status of 400")
    page = site.open("/users")
    page.get_by_role("button", name="Add user").click()
    page.get_by_label("Username").fill("auditor")
    page.get_by_role("textbox", name="Password").fill(PASSWORD)
    page.get_by_role("checkbox", name="Auditor").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("button", name="Edit auditor")).to_be_visible()
    assert_accessible(page)

    page = site.open("/worklist", user=None)
    sign_in(page, "auditor", "not the password")
    expect(page.get_by_role("alert")).to_be_visible()
    assert_accessible(page)
    sign_in(page, "auditor")
    expect(page.get_by_text("This page is not open to your roles")).to_be_visible()
    expect(navigation(page)).to_have_text(["Audit trail"])
    expect(page.get_by_role("button", name="Upload")).to_have_count(0)

    navigation(page).click()
    page.get_by_label("Action").fill("user.")
    expect(page.get_by_role("row", name="founder user.").first).to_be_visible()
    assert_accessible(page)

    page.get_by_role("button", name="Account").click()
    page.get_by_role("menuitem", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_clinician_can_flag_but_not_label(site):
    study = new_case(site, "CLINIC-1")
    page = open_case(site, study, user=site.user("clinician", "clinician"))
    expect(page.get_by_role("region", name="Your read").get_by_role("button")).to_have_text(
        ["FlagF"]
    )

    press(page, "m", "f", "4")

    expect(page.get_by_text("Flagged by you")).to_be_visible()
    assert findings(site, study)[0]["labels"] == []


def test_an_ended_session_hides_the_case_until_the_next_sign_in(site):
    site.expect_error("status of 40[13]")
    page = open_case(site, new_case(site, "EXPIRED-1"))
    page.wait_for_load_state("networkidle")
    page.context.clear_cookies(name=re.compile("^breastinsight"))

    press(page, "b")

    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    expect(page.get_by_text("EXPIRED-1")).to_have_count(0)
    expect(page.get_by_text("Not saved")).to_be_visible()
    sign_in(page, "founder")
    expect(page.get_by_role("heading", name="EXPIRED-1")).to_be_visible()


def test_an_api_client_gets_tokens_until_it_is_revoked(site):
    page = site.open("/api-clients")
    page.get_by_role("button", name="Add client").click()
    page.get_by_label("Name").fill("Nightly import")
    page.get_by_role("checkbox", name="Clinician").check()
    page.get_by_role("button", name="Add", exact=True).click()
    form = {
        "grant_type": "client_credentials",
        "client_id": page.get_by_role("row", name="Nightly import").locator("code").inner_text(),
        "client_secret": page.get_by_label("Client secret").inner_text(),
    }
    assert_accessible(page)
    assert page.request.post("/oauth/token/", form=form).ok

    page.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()

    expect(page.get_by_text("No clients")).to_be_visible()
    assert not page.request.post("/oauth/token/", form=form).ok
