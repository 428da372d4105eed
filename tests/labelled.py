"""Giving a test's site a labelled set: a running server's, or the test database's."""

import itertools

import cv2
import pytest

from breastinsight.analyses.models import Analysis
from breastinsight.registry.importing import import_cases
from breastinsight.registry.models import SiteKey
from breastinsight.registry.patient_keys import patient_key, site_secret, split_of
from breastinsight.registry.selectors import active_versions
from breastinsight.registry.versions import install_shipped_bundles
from breastinsight.reviews.labels import record_outcome
from breastinsight.studies.intake import Incoming, receive
from breastinsight.studies.patients import patient_for
from ml.imaging.phantoms import LABELS, phantom, write_phantoms
from ml.models.tasks import TASKS
from ml.training.manifest import Case


def seed_labelled_phantoms(server, folder, patients=30, seed=1):
    """Import phantoms that the tiny bundle has not seen into a running server."""
    manifest = write_phantoms(folder / f"labelled-{seed}", patients, seed)
    server.manage("import_labels", manifest, "--task", "ultrasound")


class Hospital:
    """Makes cases whose patients fall in the split that a test asks for."""

    def __init__(self, folder):
        self.folder = folder
        self._numbers = itertools.count(900_000)

    @property
    def active(self):
        return active_versions()["ultrasound"]

    def patient_in(self, split):
        identifiers = (f"MRN-{number}" for number in self._numbers)
        return next(i for i in identifiers if split_of(patient_key(site_secret(), i)) == split)

    def picture(self, label):
        number = next(self._numbers)
        path = self.folder / f"{number}.png"
        cv2.imwrite(str(path), phantom(label, number).pixels)
        return path

    def imports(self, **counts):
        """As in `imports(training=6, validation=3)`. The classes come in turn."""
        cases = [
            Case(self.picture(label), label, self.patient_in(split))
            for split, count in counts.items()
            for label in itertools.islice(itertools.cycle(LABELS), count)
        ]
        import_cases(cases, TASKS["ultrasound"])
        return cases

    def reads(self, split="training", label="benign", evidence="pathology", path=None, **upload):
        """An uploaded, scored and labelled finding."""
        patient = patient_for(self.patient_in(split), synthetic=upload.get("synthetic", False))
        incoming = Incoming(path or self.picture(label), "scan")
        [result] = receive([incoming], None, **{"patient": patient, **upload})
        result.image.findings.update(modality="ultrasound")
        finding = result.image.findings.get()
        finding.analyses.update(
            status=Analysis.Status.ANALYSED, p_malignant=0.5, verdict="indeterminate"
        )
        record_outcome(finding, None, label, evidence)
        return finding


@pytest.fixture
def hospital(db, settings, tmp_path, tiny_bundle):
    """A site with the tiny model, a known key and a data folder of its own."""
    settings.DATA_DIR = tmp_path / "data"
    SiteKey.objects.create(pk=1, secret=b"the same splits in every run")
    install_shipped_bundles()
    return Hospital(tmp_path)


@pytest.fixture
def admin(api_as):
    return api_as("federation_admin")
