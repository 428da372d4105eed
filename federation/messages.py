"""Everything that passes between the coordinator and a site. There is no unmasked update here.

A round is four questions: `ShareKeys`, `Train`, `Unmask`, then `Adopt` with the new average.
A run opens with an `Adopt` of its starting point.
"""

from enum import StrEnum
from typing import Annotated, Literal

from flwr.app import ConfigRecord, Message, RecordDict
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from federation.config import MAX_SITES, RunConfig

NodeId = Annotated[int, Field(ge=0, lt=2**64)]
PublicKey = Annotated[bytes, Field(min_length=32, max_length=32)]
Shares = Annotated[
    dict[NodeId, Annotated[bytes, Field(max_length=256)]], Field(max_length=MAX_SITES)
]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Reason(StrEnum):
    """Why a site is left out. Only these fixed codes travel, never the text of an error."""

    FOREIGN_APP = "foreign_app"
    BAD_REQUEST = "bad_request"
    NO_MODEL = "no_model"
    OTHER_MODEL = "other_model"
    BAD_TENSORS = "bad_tensors"
    NO_CASES = "no_cases"
    NO_BACKBONE = "no_backbone"
    UNSAFE = "unsafe"
    TOO_SLOW = "too_slow"
    NOT_FINITE = "not_finite"
    FAILED = "failed"
    UNREACHABLE = "unreachable"
    BAD_REPLY = "bad_reply"

    @property
    def text(self) -> str:
        return _REASONS[self]


_REASONS = {
    Reason.FOREIGN_APP: "runs another version of the federation app",
    Reason.BAD_REQUEST: "refused a request that was malformed, out of bounds or out of turn",
    Reason.NO_MODEL: "has no model for this task",
    Reason.OTHER_MODEL: "has a model with other members or preprocessing",
    Reason.BAD_TENSORS: "refused tensors that do not fit its model",
    Reason.NO_CASES: "has no labelled cases to train on",
    Reason.NO_BACKBONE: "could not load the model's backbones",
    Reason.UNSAFE: "refused a step that could expose a single site's update",
    Reason.TOO_SLOW: "missed the deadline",
    Reason.NOT_FINITE: "trained to values that are not finite, and withheld them",
    Reason.FAILED: "met an error, which is in its own log",
    Reason.UNREACHABLE: "went offline",
    Reason.BAD_REPLY: "sent a malformed reply",
}


class _Strict(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", ser_json_bytes="base64", val_json_bytes="base64"
    )


class Body(_Strict):
    # Tensors travel beside the JSON, as raw bytes.
    payload: bytes = Field(default=b"", exclude=True, repr=False)


class Entrant(_Strict):
    """A site's entry to one round: fresh public keys, and its weight in the average."""

    mask_key: PublicKey
    seal_key: PublicKey
    cases: int = Field(ge=1, le=10**7)


class Adopt(Body):
    kind: Literal["adopt"] = "adopt"
    run_id: str = Field(pattern=r"^[0-9a-f]{32}$")
    config: RunConfig
    shape: str = Field(max_length=64)
    finished_rounds: int = Field(ge=0)
    score: bool


class Adopted(Body):
    kind: Literal["adopted"] = "adopted"
    entrant: Entrant | None
    auc: float | None = Field(ge=0, le=1)
    seconds: Seconds


class ShareKeys(Body):
    kind: Literal["share_keys"] = "share_keys"
    roster: dict[NodeId, Entrant] = Field(max_length=MAX_SITES)


class SealedShares(Body):
    kind: Literal["sealed_shares"] = "sealed_shares"
    by_recipient: Shares


class Train(Body):
    kind: Literal["train"] = "train"
    by_sender: Shares


class MaskedUpdate(Body):
    kind: Literal["masked_update"] = "masked_update"
    seconds: Seconds


class Unmask(Body):
    kind: Literal["unmask"] = "unmask"
    survivors: set[NodeId] = Field(max_length=MAX_SITES)


class OpenedShares(Body):
    kind: Literal["opened_shares"] = "opened_shares"
    by_owner: Shares


class Declined(Body):
    kind: Literal["declined"] = "declined"
    reason: Reason


_Request = Adopt | ShareKeys | Train | Unmask
_Reply = Adopted | SealedShares | MaskedUpdate | OpenedShares | Declined
_BODIES: TypeAdapter[Body] = TypeAdapter(Annotated[_Request | _Reply, Field(discriminator="kind")])


def to_content(body: Body) -> RecordDict:
    # One record, because Flower makes an HTTP request for each record and for each array.
    record = ConfigRecord({"json": body.model_dump_json(), "payload": body.payload})
    return RecordDict({"body": record})


def read_body(message: Message) -> Body | None:
    """The message's body, or None if it is malformed or out of bounds."""
    match message.content.config_records.get("body"):
        case {"json": str(text), "payload": bytes(payload)}:
            try:
                return _BODIES.validate_json(text).model_copy(update={"payload": payload})
            except ValueError:
                return None
    return None
