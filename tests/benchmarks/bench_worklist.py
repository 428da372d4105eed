"""The worklist and search through the API, at 1,000 studies and at 100,000.

Run: python -m tests.benchmarks.bench_worklist
"""

import os
import random
import shutil
import string
import time
from collections import defaultdict
from datetime import date, timedelta
from itertools import product

import django

os.environ.pop("BREASTINSIGHT_DATABASE_URL", None)
os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.core.management import call_command  # noqa: E402
from django.db import connection, transaction  # noqa: E402
from django.test import Client  # noqa: E402
from django.test.utils import CaptureQueriesContext  # noqa: E402
from django.utils import timezone  # noqa: E402

from breastinsight.accounts.models import User  # noqa: E402
from breastinsight.analyses.summary import URGENCY  # noqa: E402
from breastinsight.reviews.models import Reading  # noqa: E402
from breastinsight.studies import search  # noqa: E402
from breastinsight.studies.models import Patient, SearchTerm, Standing, Study  # noqa: E402

SIZES = (1_000, 100_000)
TARGET = 2
ROUNDS, REPEATS = 6, 4

rng = random.Random(0)
NAMES = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(5000)]
# Zipf's law: the first name is borne by about a tenth of patients, the tenth by a hundredth.
FREQUENCIES = [1 / rank for rank in range(1, len(NAMES) + 1)]
LAST_WEEK = date.today() - timedelta(days=7)
CASES = {
    "first page": ("studies/", ""),
    "fifth page": ("studies/?page=5", ""),
    "newest first": ("studies/?ordering=-received", ""),
    "unread": ("studies/?view=unread", ""),
    "mine": ("studies/?view=mine", ""),
    "flagged": ("studies/?view=flagged", ""),
    "one modality": ("studies/?modality=mammography", ""),
    "one standing": ("studies/?standing=low_suspicion", ""),
    "last 30 days": (f"studies/?date_from={date.today() - timedelta(days=30)}", ""),
    "two days": (f"studies/?date_from={LAST_WEEK}&date_to={LAST_WEEK + timedelta(days=1)}", ""),
    "counts of the views": ("studies/counts/", ""),
    "search: patient ID": ("studies/", "MRN-0000500"),
    "search: commonest name": ("studies/", NAMES[0]),
    "search: common name": ("studies/", NAMES[9]),
    "search: two names": ("studies/", f"{NAMES[0]} {NAMES[1]}"),
    "search: one letter": ("studies/", "k"),
    "search: no match": ("studies/", "zzzzzzzz"),
    "patients: commonest name": ("patients/", NAMES[0]),
}


@transaction.atomic
def fill(start, stop, user):
    """Eighty studies a day, going back in time; one reader in five is `user`."""
    patients, studies, terms = [], [], []
    names = iter(rng.choices(NAMES, FREQUENCIES, k=2 * (stop - start)))
    for number in range(start, stop):
        patient = Patient(identifier=f"MRN-{number:07}", name=f"{next(names)}, {next(names)}")
        standing, p = rng.choice(list(Standing)), rng.random()
        received = timezone.now() - timedelta(days=number / 80)
        signed = number > 300 and rng.random() < 0.9
        study = Study(
            patient=patient,
            accession=f"A{number:08}",
            date=received.date(),
            created_at=received,
            standing=standing,
            priority=URGENCY[standing] + p / 2 + signed * len(URGENCY),
            p_malignant=p,
            modalities=rng.choice(["ultrasound", "ultrasound", "mammography", "histopathology"]),
            read=signed,
            signed=signed,
            flagged=rng.random() < 0.06,
            awaiting_pathology=rng.random() < 0.02,
        )
        patients.append(patient)
        studies.append(study)
        terms += search.terms_of(study, patient.identifier, patient.name, study.accession)
    readings = [Reading(study=study, reader=user, involved=True) for study in studies[::5]]
    for model, rows in (
        (Patient, patients),
        (Study, studies),
        (SearchTerm, terms),
        (Reading, readings),
    ):
        model.objects.bulk_create(rows, batch_size=5000)


def measure(client, path, text):
    """The best time in seconds, the number of queries, and the rows returned."""
    times = []
    for _ in range(REPEATS):
        with CaptureQueriesContext(connection) as queries:
            start = time.perf_counter()
            response = client.get(
                f"/api/v1/{path}", headers={"X-Search": text, "Host": "localhost"}
            )
            times.append(time.perf_counter() - start)
        assert response.status_code == 200, response.content
    return min(times), len(queries), len(response.json().get("results", ()))


def main():
    call_command("migrate", verbosity=0)
    user = User.objects.create(username="reader", roles=["radiologist"])
    client = Client()
    client.force_login(user)
    files, filling = {}, connection.settings_dict["NAME"]
    for start, stop in zip((0, *SIZES), SIZES, strict=False):
        fill(start, stop, user)
        connection.close()
        files[stop] = shutil.copy(filling, f"{filling}.{stop}")
    # The sizes take turns, so that a change in the machine's load falls on both.
    results = defaultdict(list)
    for _, (name, case), size in product(range(ROUNDS), CASES.items(), SIZES):
        connection.close()
        connection.settings_dict["NAME"] = files[size]
        results[name, size].append(measure(client, *case))
    print(f"{'':26}{SIZES[0]:>9,}{SIZES[1]:>10,}   ratio (target {TARGET})  queries  rows")
    for name in CASES:
        (small, few, rows), (large, many, more) = (min(results[name, size]) for size in SIZES)
        verdict = "" if large / small <= TARGET else "MISS"
        print(
            f"{name:26}{small * 1000:6.1f} ms{large * 1000:7.1f} ms{large / small:8.2f} "
            f"{verdict:11}{few:3},{many:3}   {rows}, {more}"
        )


if __name__ == "__main__":
    main()
