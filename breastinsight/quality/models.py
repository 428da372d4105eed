from django.db import models

from breastinsight.analyses.models import Finding
from breastinsight.reviews.models import Evidence, FindingClass
from breastinsight.studies.models import Study


class AgeBand(models.TextChoices):
    UNDER_40 = "0-39"
    FORTIES = "40-49"
    FIFTIES = "50-59"
    SIXTIES = "60-69"
    FROM_70 = "70+"


class Observation(models.Model):
    """What the model said of one real finding, beside what people found.

    It is all copied from other tables (quality.observations), so that a report needs no join.
    """

    REFUSED = "refused"

    finding = models.OneToOneField(Finding, models.CASCADE, related_name="+")
    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    day = models.DateField(db_index=True, help_text="Of the analysis.")
    modality = models.CharField(max_length=16, blank=True)
    scanner = models.CharField(max_length=200, blank=True)
    age_band = models.CharField(max_length=8, choices=AgeBand, blank=True)
    version = models.CharField(max_length=64, blank=True, help_text="As in 'ultrasound v2'.")

    answer = models.CharField(max_length=16, help_text="A verdict, or 'refused'.")
    p_malignant = models.FloatField(null=True)
    uncertain = models.BooleanField()

    read = models.CharField(max_length=16, choices=FindingClass, blank=True)
    read_evidence = models.CharField(max_length=16, choices=Evidence, blank=True)
    truth = models.CharField(max_length=16, choices=FindingClass, blank=True)
    truth_evidence = models.CharField(max_length=16, choices=Evidence, blank=True)

    def __str__(self) -> str:
        return str(self.finding_id)
