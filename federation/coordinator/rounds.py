"""The server app: federated averaging under secure aggregation, one saved round at a time."""

import time
from collections.abc import Collection, Iterable, Sized
from statistics import fmean

import numpy as np

from federation import codecs, masking
from federation.config import MAX_MESSAGE_BYTES, MAX_SITES, MIN_SITES
from federation.coordinator.exchange import Exchange, Grid
from federation.messages import (
    Adopt,
    Adopted,
    MaskedUpdate,
    OpenedShares,
    Reason,
    SealedShares,
    ShareKeys,
    Train,
    Unmask,
)
from federation.runs import OnProgress, RoundRecord, Run, RunFailed

# Seconds to wait for enough sites to come online.
GATHERING = 60.0
# Seconds allowed for a question and its answer to travel, on top of any training.
TRAVEL = 120.0


def run_rounds(run: Run, grid: Grid, on_progress: OnProgress) -> None:
    if run.finished:
        return
    if len(codecs.encode_model(run.adapters())) > MAX_MESSAGE_BYTES:
        raise RunFailed(f"The model's trained part is over {MAX_MESSAGE_BYTES // 2**20} MB.")
    step = _Round(run, grid, on_progress)
    step.gather()
    ready = step.deliver()
    while not run.finished:
        step = _Round(run, grid, on_progress, absent=step.left_out)
        step.average(ready)
        ready = step.deliver()


class _Round:
    def __init__(
        self, run: Run, grid: Grid, on_progress: OnProgress, absent: dict[int, Reason] | None = None
    ) -> None:
        self._run = run
        self._on_progress = on_progress
        self._exchange = Exchange(grid, len(run.records()) + 1, on_progress)
        self._exchange.absent |= absent or {}
        self._summed: Collection[int] = ()
        self._started = time.monotonic()
        self._training = self._transfer = 0.0
        self.left_out: dict[int, Reason] = {}

    def gather(self) -> None:
        deadline = time.monotonic() + GATHERING
        while (online := len(self._online())) < MIN_SITES:
            self._exchange.report("waiting", online, MIN_SITES)
            if time.monotonic() > deadline:
                raise RunFailed(
                    f"Secure aggregation needs {MIN_SITES} sites online, and found {online}."
                )
            time.sleep(1)

    def average(self, ready: dict[int, Adopted]) -> None:
        """Have the sites train, unmask the sum of their updates and save the new model."""
        exchange, latest = self._exchange, self._run.adapters()
        model = codecs.encode_model(latest)
        start = codecs.decode_model(model, like=latest)
        roster = {node: answer.entrant for node, answer in ready.items() if answer.entrant}
        exchange.absent |= dict.fromkeys(ready.keys() - roster.keys(), Reason.NO_CASES)
        self._require(roster, roster, "could train")

        sealed = exchange.ask(
            "keys",
            dict.fromkeys(roster, ShareKeys(roster=roster)),
            SealedShares,
            TRAVEL,
            lambda node, answer: answer.by_recipient.keys() == roster.keys() - {node},
        )
        self._require(sealed, roster, "shared their keys")

        masked = self._train(sealed, codecs.update_words(start))
        self._require(masked, roster, "sent an update")

        opened = exchange.ask(
            "unmasking",
            dict.fromkeys(masked, Unmask(survivors=set(masked))),
            OpenedShares,
            TRAVEL,
            lambda _, answer: answer.by_owner.keys() == sealed.keys(),
        )
        self._require(opened, roster, "helped to unmask the sum")

        cases = sum(roster[node].cases for node in masked)
        weight = cases / sum(entrant.cases for entrant in roster.values())
        try:
            total = masking.unmask(masked, [a.by_owner for a in opened.values()], roster, model)
            averaged, loss = codecs.apply_updates(start, total, weight)
        except (ValueError, codecs.BadTensors) as error:
            raise exchange.failure("The masks did not cancel: a site sent corrupt data.") from error
        self._summed = masked.keys()
        record = RoundRecord(
            round=exchange.round, sites=len(masked), cases=cases, loss=loss, secure_aggregation=True
        )
        self._run.save_average(averaged, self._accounted(record))

    def deliver(self) -> dict[int, Adopted]:
        """Send the latest model to every site. That finishes the round that made it, if one did."""
        run, exchange = self._run, self._exchange
        record, adapters = run.undelivered, run.adapters()
        adopt = Adopt(
            run_id=run.id,
            config=run.config,
            shape=run.shape,
            finished_rounds=exchange.round if record else exchange.round - 1,
            score=record is not None,
            payload=codecs.encode_model(adapters),
        )
        online, asked = self._online(), time.monotonic()
        # A site may still be training for a run that was stopped, so it gets the whole deadline.
        ready = exchange.ask(
            "scoring" if record else "waiting",
            dict.fromkeys(online, adopt),
            Adopted,
            run.config.deadline + TRAVEL,
        )
        self._split_time(asked, ready.values())
        self.left_out = {node: exchange.absent[node] for node in online if node not in ready}
        if not ready:
            raise exchange.failure("No site accepted the model.")
        if record:
            scores = [answer.auc for answer in ready.values() if answer.auc is not None]
            record = self._accounted(record) if self._summed else record
            record.auc = fmean(scores) if scores else None
            self._on_progress(run.finish_round(adapters, record))
        return ready

    def _train(self, sealed: dict[int, SealedShares], words: int) -> dict[int, np.ndarray]:
        questions = {
            node: Train(by_sender={p: s.by_recipient[node] for p, s in sealed.items() if p != node})
            for node in sealed
        }
        asked = time.monotonic()
        updates = self._exchange.ask(
            "training",
            questions,
            MaskedUpdate,
            self._run.config.deadline + TRAVEL,
            lambda _, answer: len(answer.payload) == words * codecs.WORD.itemsize,
        )
        self._split_time(asked, updates.values())
        return {node: np.frombuffer(u.payload, codecs.WORD) for node, u in updates.items()}

    def _online(self) -> list[int]:
        online = list(self._exchange.grid.get_node_ids())
        if len(online) > MAX_SITES:
            raise RunFailed(f"A run takes at most {MAX_SITES} sites, and found {len(online)}.")
        return online

    def _require(self, sites: Sized, roster: Sized, did: str) -> None:
        needed = masking.threshold(len(roster))
        if len(sites) < needed:
            raise self._exchange.failure(
                f"Round {self._exchange.round} was abandoned with nothing unmasked: secure "
                f"aggregation needs {needed} sites, and {len(sites)} {did}."
            )

    def _split_time(self, asked: float, answers: Iterable[Adopted | MaskedUpdate]) -> None:
        """Divide a wait into the sites' own work and everything else."""
        waited = time.monotonic() - asked
        work = [0.0, *(answer.seconds for answer in answers)]
        worked = min(waited, max(work) if self._exchange.grid.sites_work_at_once else sum(work))
        self._training += worked
        self._transfer += waited - worked

    def _accounted(self, record: RoundRecord) -> RoundRecord:
        exchange, seconds = self._exchange, time.monotonic() - self._started
        up = round(fmean(exchange.bytes_up[node] for node in self._summed))
        down = round(fmean(exchange.bytes_down[node] for node in self._summed))
        return record.model_copy(
            update={
                "bytes_up": up,
                "bytes_down": down,
                "bytes_per_site": up + down,
                "seconds": seconds,
                "training_seconds": self._training,
                "transfer_seconds": self._transfer,
                "aggregation_seconds": seconds - self._training - self._transfer,
                "absent": exchange.absences(),
            }
        )
