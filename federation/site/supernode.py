"""Flower's SuperNode, with no executor of its own: it carries messages and starts nothing."""

import sys
import time
from pathlib import Path
from typing import Any

from flwr.supercore import heartbeat
from flwr.supernode import fleet_http_connection, start_client_internal
from flwr.supernode.cli import flower_supernode

from federation.processes import LOOPBACK, end_with_parent
from federation.site.folder import Site

# The least that a SuperLink accepts. It gives a node up after two missed heartbeats.
_HEARTBEAT_SECONDS = 10
_EAGER_SECONDS = 10


def _quicken() -> None:
    """Shorten two waits for which Flower 1.42 has no setting.

    It polls every 3 s, which a round's four questions would each wait out, and its 30 s
    heartbeat hides a dead site for a minute.
    """
    heartbeat.HEARTBEAT_DEFAULT_INTERVAL = _HEARTBEAT_SECONDS
    fleet_http_connection.HEARTBEAT_DEFAULT_INTERVAL = _HEARTBEAT_SECONDS
    pull = start_client_internal._pull_and_store_message
    just_answered = False

    def pull_eagerly(**arguments: Any) -> int | None:
        nonlocal just_answered
        until = time.monotonic() + (_EAGER_SECONDS if just_answered else 0)
        while (run_id := pull(**arguments)) is None and time.monotonic() < until:
            time.sleep(0.4)
        just_answered = run_id is not None
        return run_id

    start_client_internal._pull_and_store_message = pull_eagerly  # type: ignore[assignment]


def main(site: Site, port: str, secret: str) -> None:
    end_with_parent()
    _quicken()
    sys.argv = [
        "flower-supernode",
        f"--superlink={site.address}",
        f"--root-certificates={site.authority_path}",
        f"--auth-supernode-private-key={site.key_path}",
        "--isolation=process",
        f"--superexec-auth-secret-file={secret}",
        f"--host={LOOPBACK}",
        f"--port={port}",
    ]
    flower_supernode()


if __name__ == "__main__":
    main(Site(Path(sys.argv[1])), *sys.argv[2:])
