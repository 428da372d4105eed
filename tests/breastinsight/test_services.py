"""The same server on PostgreSQL and Redis."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.breastinsight.files import dicom
from tests.server import free_port, running_server, wait_for

pytestmark = pytest.mark.services


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def postgresql():
    """The URL of an empty database."""
    debian = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    initdb = shutil.which("initdb") or shutil.which("initdb", path=debian)
    if not initdb:
        pytest.skip("needs PostgreSQL's server programs")
    programs, port = Path(initdb).resolve().parent, str(free_port())
    with tempfile.TemporaryDirectory() as folder:
        # PostgreSQL refuses to run as root.
        options = {"cwd": folder, "user": "postgres" if os.getuid() == 0 else None}
        if options["user"]:
            shutil.chown(folder, "postgres")
        create = [initdb, "-D", folder, "-U", "site", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, check=True, capture_output=True, **options)
        serve = [programs / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", port, "-k", folder]
        with running(serve, **options):
            ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]
            wait_for(lambda: subprocess.run(ready).returncode == 0, 60)
            yield f"postgres://site@127.0.0.1:{port}/postgres"


@contextmanager
def redis():
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    port = str(free_port())
    with running(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]):
        yield f"redis://127.0.0.1:{port}"


def test_uploads_and_reads_made_at_once_lose_nothing(tmp_path, tiny_bundle):
    with postgresql() as database, redis() as broker:
        env = {"BREASTINSIGHT_DATABASE_URL": database, "BREASTINSIGHT_BROKER_URL": broker}
        with running_server(tmp_path, env) as server, ThreadPoolExecutor(6) as pool:
            client = server.first_account()

            def send(content):
                answer = client.post("/studies/", files={"files": content}, data={"force": True})
                return answer.json()["studies"][0]

            def label(finding):
                return client.post(f"/findings/{finding['id']}/labels/", json={"value": "benign"})

            [study] = set(pool.map(send, [dicom() for _ in range(3)] * 2))
            findings = client.analysed(study)["findings"]
            assert [finding["analysis"]["status"] for finding in findings] == ["analysed"] * 3
            assert all(answer.ok for answer in pool.map(label, findings))
            [row] = client.get("/studies/", headers={"X-Search": "pati"}).json()["results"]
            assert row["read"]
            assert client.get(findings[0]["analysis"]["result"]["heatmap"]["url"][7:]).ok
            assert client.get("/quality/").ok and client.get("/quality/drift/").ok
            assert "Traceback" not in server.log()
            assert not (server.data_dir / "database.sqlite3").exists()
            assert not list((server.data_dir / "queue" / "control").iterdir())
