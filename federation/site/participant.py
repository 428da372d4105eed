"""The client app: a site's answers to a coordinator that it does not have to trust with data."""

import logging
import time
import traceback
from dataclasses import dataclass
from typing import Literal

from flwr.app import Context, Message
from flwr.clientapp import ClientApp

from federation import codecs
from federation.masking import Masker, Unsafe
from federation.messages import (
    Adopt,
    Adopted,
    Body,
    Declined,
    MaskedUpdate,
    OpenedShares,
    Reason,
    SealedShares,
    ShareKeys,
    Train,
    Unmask,
    read_body,
    to_content,
)
from federation.site import training
from federation.site.folder import Activity, Offer, Site
from ml.models.backbones import BackboneUnavailable
from ml.models.bundle import Bundle, BundleError
from ml.training.manifest import ManifestError

logger = logging.getLogger(__name__)
_REASONS: dict[type[Exception], Reason] = {
    Unsafe: Reason.UNSAFE,
    training.TooSlow: Reason.TOO_SLOW,
    BackboneUnavailable: Reason.NO_BACKBONE,
}
# How long after the deadline a silent coordinator is still taken to be in the round.
_LINGER_SECONDS = 600


class _Refusal(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


@dataclass(frozen=True)
class _Round:
    opening: Adopt
    start: Bundle
    masker: Masker


class Participant:
    """A round's secrets live here and nowhere else. After any refusal they are gone."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._round: _Round | None = None
        self._heard_at = time.monotonic()

    @property
    def in_a_run(self) -> bool:
        silence = time.monotonic() - self._heard_at
        return bool(self._round and silence < self._round.opening.config.deadline + _LINGER_SECONDS)

    def answer(self, question: Body | None, node: int) -> Body:
        opening = question if isinstance(question, Adopt) else self._round and self._round.opening
        try:
            return self._answer(question, node)
        except _Refusal as refusal:
            reason = refusal.reason
        except Exception as error:
            _log(error)
            reason = _REASONS.get(type(error), Reason.FAILED)
        finally:
            self._heard_at = time.monotonic()
        self._round = None
        logger.warning("This site %s.", reason.text)
        if opening:
            self._note(opening, "declined", f"This site {reason.text}.")
        return Declined(reason=reason)

    def _answer(self, question: Body | None, node: int) -> Body:
        match question, self._round:
            case Adopt() as adopt, _:
                return self._adopt(adopt, node)
            case ShareKeys(roster=roster), _Round(masker=masker):
                return SealedShares(by_recipient=masker.share(roster))
            case Train() as train, _Round() as current:
                return self._train(train, current)
            case Unmask(survivors=survivors), _Round(masker=masker):
                return OpenedShares(by_owner=masker.open(survivors))
        raise _Refusal(Reason.BAD_REQUEST)

    def _adopt(self, adopt: Adopt, node: int) -> Adopted:
        started, self._round = time.monotonic(), None
        if adopt.finished_rounds > adopt.config.rounds:
            raise _Refusal(Reason.BAD_REQUEST)
        offer = self._offer(adopt)
        own = Bundle.load(offer.bundle)
        if codecs.shape_of(own) != adopt.shape:
            raise _Refusal(Reason.OTHER_MODEL)
        try:
            model = own.with_adapters(codecs.decode_model(adopt.payload, like=own.adapters))
        except codecs.BadTensors:
            raise _Refusal(Reason.BAD_TENSORS) from None

        if adopt.finished_rounds == adopt.config.rounds:
            self._site.deliver(adopt.run_id, adopt.config, model.adapters, alone=False)
            self._note(adopt, "finished")
        elif offer.cases:
            self._round = _Round(adopt, model, Masker(node, len(offer.cases), adopt.payload))
            self._note(adopt, "taking_part")
        else:
            self._note(adopt, "declined", f"This site {Reason.NO_CASES.text}.")
        return Adopted(
            entrant=self._round.masker.entrant if self._round else None,
            auc=_score(offer, model) if adopt.score else None,
            seconds=time.monotonic() - started,
        )

    def _train(self, train: Train, current: _Round) -> MaskedUpdate:
        started, opening, start = time.monotonic(), current.opening, current.start
        mask = current.masker.mask(train.by_sender, codecs.update_words(start.adapters))
        # Read again, so that a patient who was excluded since the round opened is left out.
        offer = self._offer(opening)
        if not offer.cases:
            raise _Refusal(Reason.NO_CASES)
        trained, loss = training.train(offer, start, opening.config, opening.finished_rounds + 1)
        try:
            update = codecs.pack_update(start.adapters, trained, loss, current.masker.weight)
        except codecs.BadTensors:
            raise _Refusal(Reason.NOT_FINITE) from None
        self._site.note_trained_on(opening.run_id, offer.cases)
        return MaskedUpdate(payload=(update + mask).tobytes(), seconds=time.monotonic() - started)

    def _offer(self, adopt: Adopt) -> Offer:
        offer = self._site.offered(adopt.config.task)
        if offer is None:
            raise _Refusal(Reason.NO_MODEL)
        return offer

    def _note(
        self, adopt: Adopt, state: Literal["taking_part", "declined", "finished"], reason: str = ""
    ) -> None:
        config = adopt.config
        activity = Activity(
            run_id=adopt.run_id,
            task=config.task,
            round=min(adopt.finished_rounds + 1, config.rounds),
            rounds=config.rounds,
            state=state,
            reason=reason,
        )
        self._site.note_activity(activity)


def client_app(participant: Participant) -> ClientApp:
    app = ClientApp()

    @app.train()
    def train(message: Message, context: Context) -> Message:
        answer = participant.answer(read_body(message), context.node_id)
        return Message(to_content(answer), reply_to=message)

    return app


def _score(offer: Offer, model: Bundle) -> float | None:
    """A point on a chart is not worth losing the site's place in the run."""
    try:
        return training.score(offer, model)
    except Exception as error:
        _log(error)
        return None


def _log(error: Exception) -> None:
    """Only the project's own messages are known to name no file or patient."""
    if isinstance(error, ManifestError | BundleError | BackboneUnavailable | Unsafe):
        logger.error("%s", error)
    elif not isinstance(error, training.TooSlow):
        frames = "".join(traceback.format_tb(error.__traceback__))
        logger.error("%s at\n%s", type(error).__name__, frames)
