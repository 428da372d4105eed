import os
import subprocess
import sys

import pytest

from tests.server import CHECKOUT


def run(data_dir, *arguments):
    env = {**os.environ, "BREASTINSIGHT_DATA_DIR": str(data_dir)}
    command = [sys.executable, CHECKOUT / "manage.py", *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("arguments", [("predict", "--help"), ("check",)])
def test_commands_that_need_no_site_leave_no_data_folder(tmp_path, arguments):
    assert run(tmp_path / "data", *arguments)
    assert not (tmp_path / "data").exists()


def test_the_migrations_match_the_models_and_the_data_folder_is_private(tmp_path):
    assert "No changes" in run(tmp_path / "data", "makemigrations", "--check", "--dry-run")
    for path in (tmp_path / "data", tmp_path / "data" / "secret-key"):
        assert path.stat().st_mode & 0o077 == 0
