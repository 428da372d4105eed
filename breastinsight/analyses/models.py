import uuid

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from breastinsight.studies.models import MODALITIES, Image, Side, Study
from ml.imaging.scan import Box


class Finding(models.Model):
    """What gets a result and a label: one frame of an image, whole or within a reader's box."""

    class Kind(models.TextChoices):
        MASS = "mass"
        CALCIFICATION = "calcification"
        DISTORTION = "distortion"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    study = models.ForeignKey(Study, models.CASCADE, related_name="findings")
    image = models.ForeignKey(Image, models.CASCADE, related_name="findings")
    number = models.PositiveIntegerField(help_text="Within the study, as reports name it.")
    frame = models.PositiveIntegerField(default=0)
    box = models.JSONField(null=True, help_text="[x, y, w, h] in the image's pixels.")
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.MASS)
    laterality = models.CharField(max_length=1, choices=Side, blank=True)
    modality = models.CharField(max_length=16, choices=MODALITIES, blank=True)
    analysis = models.OneToOneField(
        "Analysis", models.SET_NULL, null=True, related_name="current_of", help_text="The latest."
    )
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="Nobody, for the finding that each image starts with.",
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="finding_number")]

    def __str__(self) -> str:
        return str(self.id)

    @property
    def drawn(self) -> bool:
        return self.created_by_id is not None

    @property
    def roi(self) -> Box | None:
        return Box(*self.box) if self.box else None


class Analysis(models.Model):
    """A job, and then its result, which never changes: asking again makes another."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        ANALYSED = "analysed"
        NEEDS_ROI = "needs_roi"
        NO_MODEL = "no_model"
        REFUSED = "refused"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    finding = models.ForeignKey(Finding, models.CASCADE, related_name="analyses")
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    requested_modality = models.CharField(max_length=16, choices=MODALITIES, blank=True)
    force = models.BooleanField(default=False, help_text="Score it even if the gate refuses.")
    interactive = models.BooleanField(default=False, help_text="A reader is waiting for it.")
    attempts = models.PositiveSmallIntegerField(default=0)
    worker = models.CharField(max_length=255, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now, help_text="Not started before this.")
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    modality = models.CharField(max_length=16, choices=MODALITIES, blank=True)
    reason = models.TextField(blank=True, help_text="Why there is no score, or would be none.")
    notes = models.JSONField(default=list)
    forced = models.BooleanField(default=False, help_text="Scored against the gate's advice.")
    model_version = models.ForeignKey(
        "registry.ModelVersion", models.PROTECT, null=True, related_name="analyses"
    )
    p_malignant = models.FloatField(null=True)
    verdict = models.CharField(max_length=16, blank=True)
    needs_review = models.BooleanField(default=False)
    prediction = models.JSONField(null=True, help_text="As `predict --json` prints it.")
    heatmap = models.BinaryField(null=True, help_text="An 8-bit grey PNG.")
    heatmap_region = models.JSONField(null=True, help_text="[x, y, w, h] that the map covers.")

    class Meta:
        indexes = [
            models.Index(fields=["status", "-interactive", "created_at"], name="analysis_queue")
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(status="analysed", p_malignant__isnull=False)
                | (~Q(status="analysed") & Q(p_malignant__isnull=True)),
                name="score_only_when_analysed",
            )
        ]

    def __str__(self) -> str:
        return str(self.id)
