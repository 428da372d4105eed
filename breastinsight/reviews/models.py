import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone

from breastinsight.analyses.models import Analysis, Finding
from breastinsight.studies.models import Study


class FindingClass(models.TextChoices):
    NORMAL = "normal"
    BENIGN = "benign"
    MALIGNANT = "malignant"


class Evidence(models.TextChoices):
    """Strongest first. An informed read, made after the model's answer, never validates."""

    PATHOLOGY = "pathology"
    FOLLOW_UP = "follow_up"
    BLIND_READ = "blind_read"
    INFORMED_READ = "informed_read"


READS = (Evidence.BLIND_READ, Evidence.INFORMED_READ)


class Statement(models.Model):
    """Something that a user said of a finding. Undo withdraws it; nothing overwrites it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    analysis = models.ForeignKey(
        Analysis, models.SET_NULL, null=True, related_name="+", help_text="Current at the time."
    )
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    withdrawn_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True
        ordering = ["created_at"]


class Flag(Statement):
    class Reason(models.TextChoices):
        MISSED_FINDING = "missed_finding"
        FALSE_ALARM = "false_alarm"
        WRONG_REGION = "wrong_region"
        POOR_IMAGE = "poor_image"
        OTHER = "other"

    finding = models.ForeignKey(Finding, models.CASCADE, related_name="flags")
    reason = models.CharField(max_length=16, choices=Reason, default=Reason.OTHER)

    def __str__(self) -> str:
        return str(self.id)


class Label(Statement):
    finding = models.ForeignKey(Finding, models.CASCADE, related_name="labels")
    value = models.CharField(max_length=16, choices=FindingClass)
    evidence = models.CharField(max_length=16, choices=Evidence)
    adjudicates = models.BooleanField(default=False, help_text="Settles the labels before it.")

    def __str__(self) -> str:
        return str(self.id)


class ConfirmedLabel(models.Model):
    """What a finding's labels come to (reviews.consensus). Absent while they disagree."""

    finding = models.OneToOneField(
        Finding, models.CASCADE, primary_key=True, related_name="confirmed"
    )
    value = models.CharField(max_length=16, choices=FindingClass)
    evidence = models.CharField(max_length=16, choices=Evidence)
    confirmed_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return str(self.pk)


class Reading(models.Model):
    """Where one reader stands with one study."""

    BIRADS = [(grade, grade) for grade in ("0", "1", "2", "3", "4", "4A", "4B", "4C", "5", "6")]

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    study = models.ForeignKey(Study, models.CASCADE, related_name="readings")
    reader = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    answer_shown = models.BooleanField(default=False, help_text="In any list, page or export.")
    labelled = models.BooleanField(default=False, help_text="Has a label here that stands.")
    committed = models.BooleanField(default=False, help_text="Read-first mode withholds no more.")
    involved = models.BooleanField(
        default=False, help_text="Uploaded, labelled, flagged or signed."
    )
    birads = models.CharField(max_length=2, choices=BIRADS, blank=True)
    impression = models.TextField(blank=True)
    signed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["reader", "study"], name="one_reading")]
        indexes = [
            models.Index(fields=["reader"], condition=models.Q(involved=True), name="reading_mine")
        ]

    def __str__(self) -> str:
        return str(self.id)


class Report(models.Model):
    """The PDF as it was signed. Signing again adds another, and this one is kept."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    reading = models.ForeignKey(Reading, models.CASCADE, related_name="reports")
    file = models.FileField()
    signed_at = models.DateTimeField()

    class Meta:
        ordering = ["signed_at"]

    def __str__(self) -> str:
        return str(self.id)
