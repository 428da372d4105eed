import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breastinsight.quality.drift import FALSE_ALARMS, WATCHED, Change, alarming
from breastinsight.quality.rates import Rate
from tests.history import add_history

EARLIER, RECENT = (30, 209), (0, 29)


@pytest.fixture
def drift(db, api_as):
    def drift(client=None):
        return (client or api_as("radiologist")).get("/api/v1/quality/drift/").json()

    return drift


def alerts(found):
    return [(a["measure"], a["modality"], a["scanner"], a["new_scanner"]) for a in found["alerts"]]


def change(measure, earlier, recent):
    return Change(measure, "ultrasound", None, False, Rate(*earlier), Rate(*recent))


def test_a_steady_site_is_checked_and_raises_no_alert(drift):
    add_history(1200, EARLIER)
    add_history(400, RECENT, seed=1)
    found = drift()
    assert found["comparisons"] > 15
    assert found["alerts"] == []


def test_too_few_results_are_not_called_steady(drift):
    add_history(300, EARLIER)
    add_history(19, RECENT, refusals=1)
    assert drift()["comparisons"] == 0


def test_an_alert_names_the_scanner_that_changed_and_no_other(drift):
    add_history(600, EARLIER)
    add_history(80, RECENT, seed=1, scanner="Simulated scanner A")
    add_history(80, RECENT, seed=2, scanner="Simulated scanner B", refusals=0.5)
    found = drift()
    assert alerts(found) == [("refused", "ultrasound", "Simulated scanner B", False)]
    assert found["alerts"][0]["recent"]["total"] == 80


def test_a_new_scanner_is_held_against_its_modality(drift):
    add_history(400, EARLIER)
    add_history(40, RECENT, scanner="Newcomer", refusals=0, uncertain=True)
    assert alerts(drift()) == [("uncertain", "ultrasound", "Newcomer", True)]


def test_missed_cancers_raise_an_alert_where_no_scanner_is_named(drift):
    add_history(800, EARLIER, scanner="")
    add_history(300, RECENT, seed=1, scanner="")
    add_history(25, RECENT, refusals=0, scanner="", answer="low_suspicion", truth="malignant")
    assert ("missed", "ultrasound", None, False) in alerts(drift())


def test_a_shift_in_the_mix_of_modalities_is_no_drift(drift):
    for days, counts in [(EARLIER, (400, 40)), (RECENT, (40, 400))]:
        add_history(counts[0], days, refusals=0, uncertain=False)
        add_history(counts[1], days, refusals=0, uncertain=True, modality="mammography")
    assert drift()["alerts"] == []


def test_unread_studies_raise_no_alert_for_a_reader_who_reads_first(drift, api_as):
    add_history(200, EARLIER)
    add_history(40, RECENT, refusals=0, answer="suspicious")
    reader = api_as("radiologist")
    assert drift(reader)["alerts"]

    reader.patch("/api/v1/session/", {"read_first": True})
    assert drift(reader)["comparisons"] == 0


def test_a_sure_but_slight_change_raises_no_alert():
    assert not alarming(change("refused", (4_000, 100_000), (8_000, 100_000)), 1)
    assert alarming(change("refused", (4_000, 100_000), (10_000, 100_000)), 1)


@given(st.integers(0, 500), st.integers(0, 500))
def test_an_improvement_never_raises_an_alert(one, other):
    low, high = ((events, 500) for events in sorted([one, other]))
    assert not alarming(change("sensitivity", low, high), 1)
    assert not alarming(change("missed", high, low), 1)


def test_false_alarms_are_no_more_common_than_stated():
    rng = np.random.default_rng(0)

    def alarm_on_a_quiet_day():
        draws = [[(rng.binomial(n, 0.3), n) for n in (1200, 200)] for _ in WATCHED]
        changes = [change(name, *rates) for name, rates in zip(WATCHED, draws, strict=True)]
        return any(alarming(one, len(changes)) for one in changes)

    assert np.mean([alarm_on_a_quiet_day() for _ in range(600)]) <= FALSE_ALARMS
