import re
import signal
import subprocess

import pytest
from django.core.management import CommandError, call_command

from breastinsight.rounds.demo import deal
from ml.training.manifest import read_manifests
from tests.server import Server, wait_for


def test_every_patient_is_dealt_to_one_site(phantom_manifest):
    cases = read_manifests([phantom_manifest])
    dealt = [case.patient for site in deal(cases) for case in site]
    assert sorted(dealt) == sorted(case.patient for case in cases)


def test_the_demo_refuses_a_folder_that_is_not_its_own():
    with pytest.raises(CommandError, match="its own folder"):
        call_command("demo")


@pytest.mark.full
@pytest.mark.federation
def test_a_newcomer_watches_a_round_and_promotes_its_model(tmp_path, tiny_bundle):
    real_database = tmp_path / "real.sqlite3"
    demo = Server(tmp_path, {"BREASTINSIGHT_DATABASE_URL": f"sqlite:///{real_database}"})
    with (tmp_path / "serve.log").open("w") as log:
        process = subprocess.Popen([*demo.program, "demo"], env=demo.env, stdout=log, stderr=log)

    def says(text):
        wait_for(lambda: text in demo.log() or process.poll() is not None, 400, pause=0.5)
        assert text in demo.log(), demo.log()

    try:
        says("/setup#")
        newcomer = demo.first_account()
        says("promote its model")
        [run] = newcomer.get("/runs/").json()["results"]
        assert (run["records"][0]["sites"], run["records"][0]["secure_aggregation"]) == (3, True)
        address = f"/models/{run['candidate']['id']}/promote/"
        assert newcomer.post(address, json={"reason": "A demo."}).json()["state"] == "active"
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(90)
    folder = tmp_path / re.search(r"data folder, (\S+)", demo.log())[1]
    assert not any(path.exists() for path in (folder, real_database, demo.data_dir))
