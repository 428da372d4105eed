import pytest

from tests.breastinsight.files import case, dicom, first_finding, get, post, rows

pytestmark = pytest.mark.usefixtures("models")


@pytest.fixture
def blind(api_as):
    return api_as("radiologist", read_first=True)


def export(api):
    return b"".join(api.get("/api/v1/studies/export/").streaming_content).decode()


def read(api, finding):
    return post(api, f"findings/{finding['id']}/labels/", value="benign")


def test_no_response_gives_the_answer_away_before_the_read(reader, blind):
    calm, urgent = case(reader, p=0.0123), case(reader, dicom(ImageLaterality="L"), p=0.987)
    finding = first_finding(reader, urgent)
    post(reader, f"findings/{finding['id']}/flags/", reason="false_alarm", note="It said 0.987")
    post(reader, f"findings/{finding['id']}/labels/", value="malignant")
    reading = post(reader, f"studies/{urgent}/sign/", impression="As suspicious as the model says")
    patient = get(reader, f"studies/{urgent}/")["patient"]["id"]

    seen = export(blind) + blind.patch(f"/api/v1/findings/{finding['id']}/", {}).text
    for path in ("studies/", f"studies/{urgent}/", f"patients/{patient}/"):
        seen += str(get(blind, path))
    for secret in ("0.987", "0.012", "suspicio", "threshold", "false_alarm", "'malignant'"):
        assert secret not in seen
    assert blind.get(finding["analysis"]["result"]["heatmap"]["url"]).status_code == 403
    assert blind.get(f"/api/v1/readings/{reading['id']}/report/").status_code == 403
    assert rows(blind, "standing=suspicious") == rows(blind, "standing=low_suspicion") == []
    assert [row["id"] for row in rows(blind)] == [calm, urgent]

    assert read(blind, finding)["evidence"] == "blind_read"
    assert first_finding(blind, urgent)["analysis"]["result"]["p_malignant"] == 0.987
    assert first_finding(blind, calm)["analysis"]["withheld"]


def test_the_order_is_by_arrival_not_by_score(reader, blind):
    arrived = [case(reader, p=p) for p in (0.2, 0.9, 0.01)]
    assert [row["id"] for row in rows(blind)] == arrived


def test_the_answer_waits_for_every_finding_of_the_study(reader, blind):
    [study] = {case(reader, dicom()) for _ in range(2)}
    one, other = get(blind, f"studies/{study}/")["findings"]
    read(blind, one)
    assert rows(blind)[0]["withheld"]
    assert read(blind, other)["evidence"] == "blind_read"
    assert not rows(blind)[0]["withheld"]


def test_a_read_made_again_after_the_answer_is_informed(reader, blind):
    study = case(reader)
    finding = first_finding(blind, study)
    first = read(blind, finding)
    assert first_finding(blind, study)["analysis"]["result"]
    blind.delete(f"/api/v1/labels/{first['id']}/")
    assert read(blind, finding)["evidence"] == "informed_read"


@pytest.mark.parametrize("look", [rows, export])
def test_switching_the_mode_on_does_not_unsee_an_answer(reader, look):
    study = case(reader)
    look(reader)
    reader.patch("/api/v1/session/", {"read_first": True})
    later = case(reader)
    assert read(reader, first_finding(reader, study))["evidence"] == "informed_read"
    assert read(reader, first_finding(reader, later))["evidence"] == "blind_read"


def test_one_view_of_a_mammogram_does_not_open_the_study(reader, blind):
    [study] = {case(reader, dicom(), status="needs_roi", modality="mammography") for _ in range(2)}
    read(blind, first_finding(blind, study))
    assert [(row["withheld"], row["read"]) for row in rows(blind)] == [(True, False)]


def test_entering_pathology_is_no_read(reader, blind):
    finding = first_finding(blind, case(reader))
    post(blind, "pathology/", entries=[{"finding": finding["id"], "value": "benign"}])
    assert [(r["withheld"], r["read"], r["read_by_me"]) for r in rows(blind)] == [
        (True, False, False)
    ]
