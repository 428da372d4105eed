"""Model versions, and the history of which one answered."""

from pathlib import Path

from django.conf import settings
from django.db import models


class ModelVersion(models.Model):
    """One bundle, copied into the data folder and never changed again."""

    class State(models.TextChoices):
        CANDIDATE = "candidate"
        ACTIVE = "active"
        RETIRED = "retired"  # was active once
        DISCARDED = "discarded"  # never was

    class Origin(models.TextChoices):
        SHIPPED = "shipped"
        LOCAL = "local"
        FEDERATED = "federated"
        RECALIBRATED = "recalibrated"

    task = models.CharField(max_length=40)
    number = models.PositiveIntegerField(help_text="Counts this site's versions of the task.")
    identity = models.CharField(max_length=200, unique=True)
    folder = models.CharField(max_length=200, help_text="Relative to the data folder.")
    state = models.CharField(max_length=20, choices=State, default=State.CANDIDATE)
    origin = models.CharField(max_length=20, choices=Origin)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    fit_note = models.TextField(blank=True, help_text="Where its calibration comes from.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["task", "-number"]
        constraints = [
            models.UniqueConstraint(fields=["task", "number"], name="version_numbers_are_unique"),
            models.UniqueConstraint(
                fields=["task"], condition=models.Q(state="active"), name="one_active_version"
            ),
        ]

    def __str__(self) -> str:
        return self.identity

    @property
    def path(self) -> Path:
        return Path(settings.DATA_DIR) / self.folder


class Activation(models.Model):
    """A version became the active one: when, on whose word and why."""

    class Kind(models.TextChoices):
        INSTALL = "install"
        PROMOTION = "promotion"
        ROLLBACK = "rollback"

    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="activations")
    replaced = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+")
    kind = models.CharField(max_length=20, choices=Kind)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    reason = models.TextField(blank=True)
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.kind} of {self.version_id}"
