"""A site's simulated past, written straight into the table that the quality page reads."""

import random
import uuid
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from breastinsight.analyses.models import Finding
from breastinsight.quality.models import AgeBand, Observation
from breastinsight.studies.models import Image, Patient, Series, Study


@transaction.atomic
def add_history(count, days=(0, 364), seed=0, refusals=0.04, **fields):
    """`count` studies of one finding each, analysed between `days` ago, by a calibrated model."""
    rng, patient = random.Random(seed), Patient.objects.create()
    studies = Study.objects.bulk_create(Study(patient=patient) for _ in range(count))
    series = Series.objects.create(study=studies[0])
    image = Image.objects.create(series=series, rows=1, columns=1, pixel_digest=uuid.uuid4())
    findings = Finding.objects.bulk_create(Finding(study=s, image=image, number=1) for s in studies)
    ago = sorted((rng.randint(*days) for _ in findings), reverse=True)
    Observation.objects.bulk_create(
        Observation(
            finding=finding,
            study=finding.study,
            day=timezone.localdate() - timedelta(age),
            **{**_drawn(rng, refusals, fields.get("modality", "ultrasound")), **fields},
        )
        for finding, age in zip(findings, ago, strict=True)
    )
    return studies


def _drawn(rng, refusals, modality):
    where = {
        "modality": modality,
        "scanner": rng.choice(["Simulated scanner A", "Simulated scanner B"]),
        "age_band": rng.choice(AgeBand.values),
    }
    if rng.random() < refusals:
        return {**where, "answer": Observation.REFUSED, "uncertain": False}
    p = rng.betavariate(0.35, 0.8)
    truth, other = ("malignant", "benign") if rng.random() < p else ("benign", "malignant")
    return {
        **where,
        "version": f"{modality} v1",
        "answer": "suspicious" if p >= 0.4 else "low_suspicion" if p < 0.1 else "indeterminate",
        "p_malignant": p,
        "uncertain": 0.3 < p < 0.6,
        "read": truth if rng.random() < 0.9 else other,
        "read_evidence": rng.choice(["blind_read", "informed_read"]),
        **({"truth": truth, "truth_evidence": "pathology"} if rng.random() < 0.4 else {}),
    }
