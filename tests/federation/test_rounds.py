"""Whole runs, with the real server and client apps in one process."""

import numpy as np
import pytest

from federation import codecs
from federation.coordinator import rounds
from federation.coordinator.rounds import run_rounds
from federation.messages import (
    Adopt,
    MaskedUpdate,
    Reason,
    ShareKeys,
    Train,
    Unmask,
    read_body,
    to_content,
)
from federation.runs import Run, RunFailed
from federation.simulation.local_grid import LocalGrid
from federation.site import training
from ml.models.bundle import Bundle


class Stop(Exception):
    pass


class WatchedGrid(LocalGrid):
    """Keeps all traffic. `silent` maps a site's position to the question it stops answering at."""

    def __init__(self, sites, silent=None, tamper=lambda body: body):
        super().__init__(sites)
        self.nodes = super().get_node_ids()
        self.silent = {self.nodes[index]: kind for index, kind in (silent or {}).items()}
        self.tamper = tamper
        self.gone, self.questions, self.answers = set(), [], []

    def get_node_ids(self):
        return [node for node in self.nodes if node not in self.gone]

    def push_messages(self, messages):
        for message in messages:
            self.questions.append(read_body(message))
            if type(self.questions[-1]) is self.silent.get(message.metadata.dst_node_id):
                self.gone.add(message.metadata.dst_node_id)
        return super().push_messages(messages)

    def pull_messages(self, message_ids):
        replies = super().pull_messages(message_ids)
        for reply in replies:
            if reply.metadata.src_node_id == self.nodes[0]:
                reply.content = to_content(self.tamper(read_body(reply)))
        self.answers += map(read_body, replies)
        return [reply for reply in replies if reply.metadata.src_node_id not in self.gone]

    def asked(self, kind):
        return sum(isinstance(question, kind) for question in self.questions)


def ignore(progress):
    pass


def flat(adapters):
    return np.concatenate([adapters[name].ravel() for name in sorted(adapters)])


@pytest.fixture
def sites(make_sites, tmp_path):
    return make_sites(tmp_path, 4)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(rounds, "TRAVEL", 0.3)
    monkeypatch.setattr(rounds, "GATHERING", 0)


@pytest.fixture
def spoil_first_site(monkeypatch):
    def spoil(replacement):
        train = training.train

        def first_differs(offer, *arguments):
            return (replacement if offer.seed == 0 else train)(offer, *arguments)

        monkeypatch.setattr(training, "train", first_differs)

    return spoil


def plain_average(sites, start, config):
    model = codecs.decode_model(codecs.encode_model(start.adapters), start.adapters)
    offers = [site.offered("ultrasound") for site in sites]
    trained = [training.train(offer, start.with_adapters(model), config, 1) for offer in offers]
    weights = [len(offer.cases) for offer in offers]
    return (
        np.average([flat(adapters) for adapters, _ in trained], axis=0, weights=weights),
        np.average([loss for _, loss in trained], weights=weights),
    )


def test_a_round_gives_every_site_the_average_of_their_training(sites, start, make_run):
    run, stages = make_run(), []
    run_rounds(run, LocalGrid(sites), lambda progress: stages.append(progress.stage))

    expected, loss = plain_average(sites, start, run.config)
    assert np.abs(expected - flat(start.adapters)).max() > 1e-3
    assert flat(run.adapters()) == pytest.approx(expected, abs=1e-4)
    [record] = run.records()
    assert (record.round, record.sites, record.cases, record.absent) == (1, 4, 28, {})
    assert record.loss == pytest.approx(loss, abs=2e-3)
    assert 0 <= record.auc <= 1
    assert 2 * expected.size < record.bytes_up < 2 * expected.size + 4000
    order = ["waiting", "keys", "training", "unmasking", "scoring", "finished"]
    assert list(dict.fromkeys(stages)) == order
    for site in sites:
        [result] = site.results()
        assert (result.run_id, result.alone) == (run.id, False)
        assert (flat(result.adapters) == flat(run.adapters()).astype(np.float16)).all()
        assert result.trained_on == sorted(site.offered("ultrasound").cases)


def test_what_a_site_sends_looks_like_noise(sites, make_run):
    grid = WatchedGrid(sites)
    run_rounds(make_run(), grid, ignore)
    updates = [a.payload for a in grid.answers if isinstance(a, MaskedUpdate)]
    assert len(updates) == 4
    for update in updates:
        assert np.frombuffer(update, "<i2").std() == pytest.approx(2**16 / 12**0.5, rel=0.03)


@pytest.mark.parametrize(("kind", "summed"), [(ShareKeys, 3), (Train, 3), (Unmask, 4)])
def test_one_of_four_may_fall_silent_at_any_step(sites, start, make_run, kind, summed):
    run, grid = make_run(deadline=5), WatchedGrid(sites, silent={0: kind})
    run_rounds(run, grid, ignore)

    expected, _ = plain_average(sites[-summed:], start, run.config)
    assert flat(run.adapters()) == pytest.approx(expected, abs=1e-4)
    assert run.records()[0].absent == {str(grid.nodes[0]): "missed the deadline"}


def test_a_site_that_trains_to_nan_withholds_its_update(sites, make_run, spoil_first_site):
    spoil_first_site(lambda _, start, *__: ({n: a * np.nan for n, a in start.adapters.items()}, 1))
    run = make_run()
    run_rounds(run, LocalGrid(sites), ignore)

    assert list(run.records()[0].absent.values()) == [Reason.NOT_FINITE.text]
    assert np.isfinite(flat(run.adapters())).all()
    assert sites[0].results()[0].trained_on == []


def test_a_slow_site_stops_itself_at_the_deadline(sites, make_run, spoil_first_site):
    train = training.train
    spoil_first_site(
        lambda offer, start, config, number: train(
            offer, start, config.model_copy(update={"deadline": 0}), number
        )
    )
    run = make_run()
    run_rounds(run, LocalGrid(sites), ignore)
    assert list(run.records()[0].absent.values()) == [Reason.TOO_SLOW.text]


def test_a_sites_error_text_reaches_neither_the_coordinator_nor_a_log(
    sites, make_run, spoil_first_site, caplog
):
    name = "Doe^Jane"

    def fail(*_):
        raise OSError(f"cannot read {name}.dcm")

    spoil_first_site(fail)
    run, grid = make_run(), WatchedGrid(sites[:3])
    with pytest.raises(
        RunFailed, match=r"3 sites, and 2 sent an update.*in its own log"
    ) as failure:
        run_rounds(run, grid, ignore)

    assert grid.asked(Unmask) == 0
    assert "OSError" in caplog.text
    assert name not in f"{grid.answers} {failure.value} {failure.value.absent} {caplog.text}"
    assert not run.records()
    assert not any(site.results() for site in sites)


def test_a_malformed_update_leaves_its_site_out(sites, make_run):
    def shorten(body):
        return body.model_copy(update={"payload": body.payload[:-2]})

    run = make_run()
    run_rounds(run, WatchedGrid(sites, tamper=shorten), ignore)
    assert list(run.records()[0].absent.values()) == [Reason.BAD_REPLY.text]


def test_a_corrupt_update_fails_the_run_and_changes_no_model(sites, start, make_run):
    def corrupt(body):
        return body.model_copy(update={"payload": body.payload[::-1]})

    run = make_run()
    with pytest.raises(RunFailed, match="did not cancel"):
        run_rounds(run, WatchedGrid(sites, tamper=corrupt), ignore)
    assert (flat(run.adapters()) == flat(start.adapters)).all()


def test_a_site_without_cases_adds_nothing_but_gets_the_model(sites, tiny_bundle, make_run):
    sites[0].offer(tiny_bundle, {}, {})
    with pytest.raises(RunFailed, match="no labelled cases"):
        run_rounds(make_run("three"), LocalGrid(sites[:3]), ignore)

    run = make_run("four")
    run_rounds(run, LocalGrid(sites), ignore)
    assert run.records()[0].sites == 3
    assert [result.run_id for result in sites[0].results()] == [run.id]


def test_other_weights_may_take_part_but_other_preprocessing_may_not(
    sites, start, make_run, tmp_path
):
    larger = start.description.preprocessing.model_copy(update={"size": 128})
    bundles = [
        start.described(preprocessing=larger),
        start.with_adapters({name: a * 0 for name, a in start.adapters.items()}),
    ]
    for site, bundle in zip(sites, bundles, strict=False):
        bundle.save(site.folder / "own")
        offer = site.offered("ultrasound")
        site.offer(site.folder / "own", offer.cases, offer.holdout, offer.seed)
    run = make_run()
    run_rounds(run, LocalGrid(sites), ignore)

    assert list(run.records()[0].absent.values()) == [Reason.OTHER_MODEL.text]
    expected, _ = plain_average(sites[1:], start, run.config)
    assert flat(run.adapters()) == pytest.approx(expected, abs=1e-4)
    assert not flat(Bundle.load(sites[1].folder / "own").adapters).any()


def test_two_sites_online_are_sent_nothing(sites, make_run):
    grid = WatchedGrid(sites[:2])
    with pytest.raises(RunFailed, match="needs 3 sites online, and found 2"):
        run_rounds(make_run(), grid, ignore)
    assert grid.asked(Adopt) == 0


@pytest.mark.parametrize(("stage", "trained_again"), [("training", 3), ("scoring", 0)])
def test_a_stopped_run_resumes_to_the_same_model_and_sums_no_round_twice(
    sites, make_run, tmp_path, stage, trained_again
):
    def stop(progress):
        if (progress.round, progress.stage) == (2, stage):
            raise Stop

    with pytest.raises(Stop):
        run_rounds(make_run("stopped", rounds=2), LocalGrid(sites[:3]), stop)
    resumed, grid = Run(tmp_path / "stopped"), WatchedGrid(sites[:3])
    assert (len(resumed.records()), resumed.finished, sites[0].results()) == (1, False, [])
    run_rounds(resumed, grid, ignore)

    unbroken = make_run("unbroken", rounds=2)
    run_rounds(unbroken, LocalGrid(sites[:3]), ignore)
    assert grid.asked(Train) == trained_again
    assert [record.round for record in resumed.records()] == [1, 2]
    assert (flat(resumed.adapters()) == flat(unbroken.adapters())).all()
