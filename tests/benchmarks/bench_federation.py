"""A site's traffic under secure aggregation, against sending the same members' full weights.

The model is the shipped ultrasound bundle. Bytes are also counted on one site's TCP connections,
so that they include TLS, HTTP, polling, heartbeats and the run's opening download.
"""

import contextlib
import math
import select
import socket
import socketserver
import sys
import tempfile
import threading
from pathlib import Path

import safetensors

from federation.config import RunConfig
from federation.processes import LOOPBACK
from federation.runs import Run
from federation.simulation.network import running_coordinator, running_sites
from federation.site.folder import Site
from ml.imaging.phantoms import write_phantoms
from ml.models.backbones import WEIGHTS_FILE, fetch_backbone
from ml.models.bundle import Bundle
from ml.training.manifest import read_manifests
from tests.tiny import ROOT

ROUNDS = 3
TARGET = 50


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.target) as link, contextlib.suppress(OSError):
            other = {self.request: link, link: self.request}
            while chunk := (end := select.select(list(other), [], [])[0][0]).recv(2**16):
                self.server.chunks.append(len(chunk))
                other[end].sendall(chunk)


@contextlib.contextmanager
def counting_relay(port):
    with socketserver.ThreadingTCPServer((LOOPBACK, 0), Relay) as relay:
        relay.target, relay.chunks, relay.daemon_threads = (LOOPBACK, port), [], True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        yield f"{LOOPBACK}:{relay.server_address[1]}", relay.chunks
        relay.shutdown()


def full_weights(bundle):
    """Bytes of the backbones in FP32, without their ImageNet classifiers."""
    count = 0
    for spec in bundle.description.members:
        with safetensors.safe_open(fetch_backbone(spec.backbone) / WEIGHTS_FILE, "numpy") as file:
            tensors = file.keys()
            names = [name for name in tensors if name.endswith(("weight", "bias", "bias_table"))]
            shapes = [file.get_slice(n).get_shape() for n in names if not n.startswith("head.")]
        count += sum(map(math.prod, shapes))
    return 4 * count


def main(folder, bundle_dir):
    bundle = Bundle.load(bundle_dir)
    cases = read_manifests([write_phantoms(folder / "phantoms", 12, seed=0)])
    sites = [Site(folder / f"site-{number}") for number in range(3)]
    for number, site in enumerate(sites):
        site.offer(bundle_dir, {str(case.path): case for case in cases[number::3]}, {})
    config = RunConfig(task=bundle.description.task, rounds=ROUNDS, epochs=1)
    run = Run.create(folder / "run", config, bundle)
    with (
        running_coordinator(folder / "coordinator") as coordinator,
        counting_relay(coordinator.port) as (relay, chunks),
        running_sites(coordinator, sites[:1], relay),
        running_sites(coordinator, sites[1:], coordinator.address),
    ):
        coordinator.conduct(run, lambda _: None)

    last, baseline = run.records()[-1], 2 * full_weights(bundle)
    print(f"Full FP32 weights, down and up: {baseline:,} bytes a round")
    for how, sent in (("messages", last.bytes_per_site), ("TCP", sum(chunks) // ROUNDS)):
        print(f"As {how}: {sent:,} bytes a round, {baseline / sent:.0f}x fewer (target {TARGET}x)")
    overhead = last.transfer_seconds + last.aggregation_seconds
    print(f"A round's time outside training: {overhead:.1f} s")


if __name__ == "__main__":
    shipped = ROOT / "ml" / "bundles" / "ultrasound"
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), Path(sys.argv[1]) if sys.argv[1:] else shipped)
