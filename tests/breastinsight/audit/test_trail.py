from tests.breastinsight.files import case, dicom, first_finding, get, post


def test_uploads_views_and_flags_are_recorded_without_identifiers(reader, api_as, models):
    study = case(reader, dicom(PatientName="Marked^Name", PatientID="MARKED-1"))
    finding = first_finding(reader, study)
    for _ in range(3):
        reader.get(f"/api/v1/images/{finding['image']}/frames/0/")
    reader.get(finding["analysis"]["result"]["heatmap"]["url"])
    post(reader, f"findings/{finding['id']}/flags/", note="Marked in a note")

    auditor = api_as("auditor")
    trail = get(auditor, f"audit/?actor={reader.user.username}")["results"]
    assert [event["action"] for event in reversed(trail)] == [
        "image.uploaded",
        "study.viewed",
        "image.viewed",
        "heatmap.viewed",
        "flag.added",
    ]
    assert "marked" not in str(trail).lower()
    assert get(auditor, "audit/?action=image.")["count"] == 2
    assert get(auditor, f"audit/?subject={study}")["count"] == 1
    assert get(auditor, "audit/?until=2000-01-01")["count"] == 0
