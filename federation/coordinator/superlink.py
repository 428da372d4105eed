"""Flower's SuperLink, on loopback and with no executor of its own: it starts nothing."""

import os
import sys
from pathlib import Path

from flwr.superlink.cli import flower_superlink

from federation.coordinator.link import Coordinator
from federation.processes import LOOPBACK, end_with_parent


def main(coordinator: Coordinator) -> None:
    end_with_parent()
    os.umask(0o077)
    os.environ["FLWR_HOME"] = str(coordinator.folder / "flower")
    certificates = coordinator.certificates
    sys.argv = [
        "flower-superlink",
        # The Control API shares this port and asks for no credentials.
        f"--host={LOOPBACK}",
        f"--port={coordinator.port}",
        f"--ssl-ca-certfile={certificates.authority}",
        f"--ssl-certfile={certificates.server}",
        f"--ssl-keyfile={certificates.server_key}",
        "--enable-supernode-auth",
        f"--database={coordinator.folder / 'link.sqlite3'}",
        "--isolation=process",
        f"--superexec-auth-secret-file={coordinator.executor_secret}",
        "--disable-runtime-dependency-installation",
    ]
    flower_superlink()


if __name__ == "__main__":
    main(Coordinator(Path(sys.argv[1])))
