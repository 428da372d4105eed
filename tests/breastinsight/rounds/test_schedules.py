from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from django_celery_beat.models import PeriodicTask
from django_celery_beat.schedulers import ModelEntry

from breastinsight.celery import app
from breastinsight.rounds.models import Run

SCHEDULES = "/api/v1/schedules/"


def add(admin, **chosen):
    return admin.post(SCHEDULES, {"task": "ultrasound", "cron": "30 2 * * 6", **chosen}).json()


def tick(periodic):
    """What beat does when the time comes."""
    entry = ModelEntry(periodic, app)
    app.tasks[entry.task](*entry.args)


def test_the_next_run_is_in_the_sites_time_zone(hospital, admin, settings):
    settings.TIME_ZONE = "Asia/Kolkata"
    schedule = add(admin)
    due = datetime.fromisoformat(schedule["next_run_at"]).astimezone(ZoneInfo("Asia/Kolkata"))
    assert f"{due:%a %H:%M}" == "Sat 02:30"
    assert schedule["time_zone"] == "Asia/Kolkata"


def test_a_tick_starts_a_run_once_there_are_enough_new_labels(hospital, admin):
    schedule = add(admin, min_new_labels=3, epochs=2)
    for more in (2, 1):
        hospital.imports(training=more)
        tick(PeriodicTask.objects.get())
    queued, skipped = Run.objects.all()
    assert "2 of the 3 needed" in skipped.reason
    assert (queued.state, queued.epochs, queued.schedule_id) == ("queued", 2, schedule["id"])


def test_an_edit_changes_only_what_it_names(hospital, admin):
    schedule = add(admin, rounds=4, epochs=2, min_new_labels=5)
    changed = admin.patch(f"{SCHEDULES}{schedule['id']}/", {"enabled": False}).json()
    assert changed == {**schedule, "enabled": False, "next_run_at": None}
    assert not PeriodicTask.objects.get().enabled


def test_a_deleted_schedule_starts_nothing(hospital, admin):
    schedule, periodic = add(admin), PeriodicTask.objects.get()
    admin.delete(f"{SCHEDULES}{schedule['id']}/")
    tick(periodic)
    assert not PeriodicTask.objects.exists()
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    "cron", ["nightly", "0 25 * * *", "0 2 31 2 *", "*/0 * * * *", "0 2 * * x", "1,,2 * * * *"]
)
def test_a_time_that_beat_could_not_keep_is_refused(hospital, admin, cron):
    assert "cron" in add(admin, cron=cron)["errors"]
    assert not PeriodicTask.objects.exists()


@pytest.mark.parametrize("weekday", ["0", "7", "SUN"])
def test_sunday_may_be_written_as_any_cron_takes_it(hospital, admin, weekday):
    due = add(admin, cron=f"0 2 * * {weekday}")["next_run_at"]
    assert f"{datetime.fromisoformat(due):%a}" == "Sun"
