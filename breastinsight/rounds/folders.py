"""Where the federation package keeps this installation's state, and the locks beside it."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from filelock import FileLock

from federation.site.folder import Site

if TYPE_CHECKING:
    from federation.coordinator.link import Coordinator

# Seconds of silence after which the federation service counts as down.
SERVICE_SILENCE = 15


def _root() -> Path:
    return settings.DATA_DIR / "federation"


def site_folder() -> Site:
    return Site(_root() / "site")


def coordinator() -> "Coordinator":
    # Flower takes a second to import, and most processes never need it.
    from federation.coordinator.link import Coordinator

    return Coordinator(_root() / "coordinator")


def work_lock() -> FileLock:
    """Held for as long as a worker trains. The system frees it when that worker is killed."""
    return FileLock(_root() / "work.lock")


def offers_lock() -> FileLock:
    return FileLock(_root() / "offers.lock")


def note_processes_up() -> None:
    (_root() / "processes-up").touch()


def processes_are_up() -> bool:
    mark = _root() / "processes-up"
    return mark.exists() and time.time() - mark.stat().st_mtime < SERVICE_SILENCE
