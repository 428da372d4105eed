"""What a run may ask of a site. The coordinator and every site check the same bounds."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field, field_validator

from ml.models.tasks import TASKS

# From a sum of two, each site could subtract its own update and read the other's.
MIN_SITES = 3
MAX_SITES = 100
MAX_MESSAGE_BYTES = 64 * 2**20


class Strategy(StrEnum):
    FEDAVG = "fedavg"


class RunConfig(BaseModel):
    # Unknown fields are refused: a site must never ignore a setting that it was meant to honour.
    model_config = ConfigDict(frozen=True, extra="forbid")

    task: str
    rounds: int = Field(default=3, ge=1, le=100)
    epochs: int = Field(default=3, ge=1, le=20)
    strategy: Strategy = Strategy.FEDAVG
    # Seconds that a site may spend training in one round.
    deadline: int = Field(default=3600, ge=5, le=86400)

    @field_validator("task")
    @classmethod
    def _known_task(cls, task: str) -> str:
        if task not in TASKS:
            raise ValueError(f"choose one of {', '.join(TASKS)}")
        return task
