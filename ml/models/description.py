"""The contents of bundle.json. docs/bundles.md explains the format."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ml.imaging.preprocess import Preprocessing
from ml.models.tasks import TASKS

SAFE_NAME = r"^[A-Za-z0-9][\w.-]*$"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class MemberSpec(Record):
    name: str = Field(pattern=r"^[\w-]+$")
    backbone: str = Field(pattern=SAFE_NAME)
    # Adapters fit only the weights that they were trained on. Training fills this in.
    backbone_sha256: str | None = None
    # Linear layers whose names start with one of these get an adapter.
    adapted: tuple[str, ...]
    rank: int = Field(default=8, ge=1, le=256)
    dropout: float = Field(default=0.3, gt=0, lt=1)


class Schedule(Record):
    epochs: int = Field(default=5, ge=1)
    batch_size: int = Field(default=16, ge=1)
    learning_rate: float = Field(default=1e-3, gt=0)
    weight_decay: float = Field(default=0.05, ge=0)


class Calibration(Record):
    """Applied to the forest's output as softmax(scale * log(p) + offsets)."""

    scale: float
    offsets: tuple[float, ...]


class Thresholds(Record):
    # On p_malignant: below the first is low suspicion, from the second on is suspicious.
    low_suspicion: float
    suspicious: float
    # In nats. Past either one, a result is marked for review.
    entropy: float
    mutual_information: float


class DataSource(Record):
    name: str
    credit: str = ""
    terms: str = ""


class Figure(Record):
    """A measured value with its 95% interval."""

    value: float
    low: float
    high: float


class Evaluation(Record):
    name: str
    images: int
    patients: int
    figures: dict[str, Figure]


class Description(Record):
    format: Literal[1] = 1
    name: str = Field(pattern=SAFE_NAME)
    version: str = Field(default="1", pattern=SAFE_NAME)
    task: str
    classes: tuple[str, ...]
    members: tuple[MemberSpec, ...] = Field(min_length=1)
    preprocessing: Preprocessing
    schedule: Schedule
    # Both are None until the stacker has been fitted; such a bundle gives no result.
    calibration: Calibration | None = None
    thresholds: Thresholds | None = None
    # The input gate's settings; its arrays are in gate.safetensors.
    gate: dict[str, Any] | None = None
    training_data: tuple[DataSource, ...] = ()
    limits: tuple[str, ...] = ()
    results: tuple[Evaluation, ...] = ()

    @model_validator(mode="after")
    def _matches_a_task(self) -> Self:
        if self.task not in TASKS:
            raise ValueError(f"the task must be one of {', '.join(TASKS)}")
        if self.classes != TASKS[self.task].classes:
            raise ValueError(f"the classes must be {', '.join(TASKS[self.task].classes)}")
        if len({member.name for member in self.members}) < len(self.members):
            raise ValueError("two members have the same name")
        return self
