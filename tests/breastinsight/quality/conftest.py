import pytest

from breastinsight.analyses import jobs
from breastinsight.studies.intake import Incoming, receive
from breastinsight.studies.models import Image
from tests.labelled import hospital  # noqa: F401

SCORES = {"suspicious": 0.9, "indeterminate": 0.3, "low_suspicion": 0.05}


@pytest.fixture
def answer(hospital):  # noqa: F811
    """Ends the waiting analysis, as a worker would, with a verdict or as "refused"."""

    def answer(verdict, **result):
        if verdict in SCORES:
            scored = {"verdict": verdict, "p_malignant": SCORES[verdict]}
            result = {"model_version": hospital.active, **scored, **result}
        status = "analysed" if verdict in SCORES else verdict
        jobs.finish(jobs.claim(), status, **{"modality": "ultrasound", **result})

    return answer


@pytest.fixture
def analysed(hospital, answer):  # noqa: F811
    """Uploads a picture, and returns its finding once the model has answered."""

    def analysed(verdict, synthetic=False, image=None, **result):
        incoming = Incoming(hospital.picture("benign"), "scan.png")
        [stored] = receive([incoming], None, synthetic=synthetic)
        Image.objects.filter(pk=stored.image.pk).update(**image or {})
        answer(verdict, **result)
        return stored.image.findings.get()

    return analysed


@pytest.fixture
def quality(api_as):
    """The report, as a radiologist or as `client` gets it."""
    reader = api_as("radiologist")

    def quality(client=reader, **query):
        response = client.get("/api/v1/quality/", query)
        assert response.status_code == 200, response.data
        return response.json()

    return quality
