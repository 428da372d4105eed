import re
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.cases import dicom, png, press, result, scan, score, statements, wait_for_image
from tests.browser.site import assert_accessible

pytestmark = pytest.mark.browser


def tray(page):
    return page.get_by_role("region", name="Uploads")


def drop(page, dropped):
    """A drag from outside the browser, which Playwright cannot make: so through DevTools."""
    tools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in dropped], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        tools.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 400, "data": data})


def test_a_dropped_image_is_analysed_explained_flagged_and_labelled(site, tmp_path):
    (tmp_path / "first-look.png").write_bytes(png(scan())["buffer"])
    page = site.open("/worklist")
    expect(page.get_by_role("heading", name="Worklist")).to_be_visible()
    page.evaluate("window.neverReloaded = true")

    drop(page, [tmp_path / "first-look.png"])

    expect(page.get_by_role("img", name="Heat map")).to_be_visible()
    study = site.api.analysed(page.url.rpartition("/")[2])
    answer = study["findings"][0]["analysis"]["result"]
    assert float(score(page).inner_text().strip("<>")) == pytest.approx(
        answer["p_malignant"], abs=0.011
    )
    for words in (
        "Normal",
        "Benign",
        "Malignant",
        "90% interval",
        "Entropy",
        "2 members",
        "not a certified device",
    ):
        expect(result(page)).to_contain_text(words)
    expect(result(page).get_by_role("link", name="ultrasound v1")).to_have_attribute(
        "href", f"/models/{answer['model']['id']}"
    )

    page.get_by_role("button", name="Flag").click()
    page.get_by_label("False alarm").check()
    page.get_by_label("Note").fill("<b>A cyst</b>")
    assert_accessible(page)
    page.get_by_role("dialog").get_by_role("button", name="Flag").click()
    page.get_by_role("button", name="Benign").click()
    expect(statements(page)).to_contain_text("<b>A cyst</b>")
    expect(statements(page)).to_contain_text("Read after the model")
    assert_accessible(page)

    page.get_by_role("button", name="Back to the worklist").click()
    row = page.get_by_role("row", name="first-look")
    expect(row).to_contain_text("Flagged")
    expect(row).to_contain_text("Read by you")
    assert page.evaluate("window.neverReloaded")


def test_each_file_of_a_folder_and_its_archive_gets_a_result(site, tmp_path):
    twice = dicom(scan(), "FOLDER-1")["buffer"]
    (tmp_path / "cd" / "deep").mkdir(parents=True)
    (tmp_path / "cd" / "deep" / "IM0001").write_bytes(twice)
    (tmp_path / "cd" / "letter.png").write_text("Dear colleague")
    with zipfile.ZipFile(tmp_path / "cd" / "more.zip", "w") as archive:
        archive.writestr("again.dcm", twice)
        archive.writestr("other.dcm", dicom(scan(), "FOLDER-2")["buffer"])
    page = site.open("/worklist")
    expect(page.get_by_role("heading", name="Worklist")).to_be_visible()

    drop(page, [tmp_path / "cd"])

    expect(tray(page).get_by_role("status")).to_have_text("1 refused · 2 stored · 1 already here")
    expect(tray(page).get_by_role("listitem").first).to_contain_text(
        re.compile("letter.png.*not an image")
    )
    assert_accessible(page)
    tray(page).get_by_role("link", name="other.dcm").click()
    expect(page.get_by_role("heading", name="FOLDER-2")).to_be_visible()


def test_files_that_did_not_arrive_can_be_sent_again(site):
    site.expect_error("ERR_FAILED")
    page = site.open("/patients")
    page.route("**/api/v1/studies/", lambda route: route.abort(), times=1)
    page.set_input_files("#upload-files", [png(scan()), png(scan())])
    expect(tray(page)).to_contain_text("The server cannot be reached")

    page.get_by_role("button", name="Send again").click()

    expect(tray(page).get_by_role("status")).to_have_text("2 stored")


def test_an_unknown_image_is_not_scored_until_the_reader_insists(site):
    page = site.open("/patients")
    board = np.kron(np.indices((8, 8)).sum(axis=0) % 2 * 255, np.ones((40, 40))).astype(np.uint8)
    page.set_input_files("#upload-files", dicom(board, "UNKNOWN-1"))
    wait_for_image(page)
    expect(result(page).get_by_role("heading")).to_have_text("Not analysed")
    expect(score(page)).to_have_count(0)

    press(page, "a")

    expect(score(page)).to_be_visible()
    expect(result(page)).to_contain_text("Analysed against advice")
    expect(result(page).get_by_role("heading")).not_to_have_text("Low suspicion")

    page.get_by_role("button", name="Change modality").click()
    page.get_by_role("menuitem", name="MRI").click()
    expect(result(page).get_by_role("heading")).to_have_text("Not analysed")


def test_phantoms_are_marked_as_synthetic(site):
    page = site.open("/worklist?ordering=-received")
    page.get_by_role("button", name="More ways to upload").click()
    page.get_by_role("menuitem", name="Load phantoms").click()
    expect(page.get_by_role("row").nth(1)).to_contain_text("Synthetic")
    page.get_by_role("row").nth(1).get_by_role("link").click()
    wait_for_image(page)
    expect(page.get_by_text("Synthetic", exact=True)).to_be_visible()
