"""A whole federation of real processes on loopback, with TLS and node keys."""

import contextlib
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from federation.coordinator.errors import LinkUnavailable
from federation.coordinator.link import Coordinator
from federation.processes import free_port, running
from federation.runs import RunFailed
from federation.site.folder import Site


@dataclass(frozen=True)
class Member:
    site: Site
    node: int
    process: subprocess.Popen[bytes]


@contextlib.contextmanager
def running_coordinator(folder: Path) -> Iterator[Coordinator]:
    coordinator = Coordinator(folder)
    coordinator.set_up(free_port())
    with running(coordinator.command(), folder / "link.log"):
        try:
            coordinator.wait_for_link()
        except LinkUnavailable as error:
            raise RunFailed("The Flower link did not start.") from error
        yield coordinator


@contextlib.contextmanager
def running_sites(
    coordinator: Coordinator, sites: Sequence[Site], address: str
) -> Iterator[list[Member]]:
    """Join the sites to the coordinator through `address`, and wait until all are online."""
    threads = str(max(1, (os.cpu_count() or 1) // len(sites)))
    with contextlib.ExitStack() as stack:
        members = []
        for site in sites:
            node = coordinator.register(site.public_key())
            site.join(address, coordinator.authority)
            process = running(site.command(), site.folder / "node.log", OMP_NUM_THREADS=threads)
            members.append(Member(site, node, stack.enter_context(process)))
        # Told all at once, they shut down side by side.
        for member in members:
            stack.callback(member.process.terminate)
        deadline = time.monotonic() + 60 * len(sites)
        while {m.node for m in members} - {n.id for n in coordinator.nodes() if n.online}:
            if time.monotonic() > deadline:
                raise RunFailed("The sites' Flower nodes did not come online.")
            time.sleep(0.5)
        yield members
