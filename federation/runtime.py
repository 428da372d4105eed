"""Claiming and holding a task on Flower's Runtime API, as a SuperExec does."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

import httpx
from flwr.common.constant import SubStatus
from flwr.proto.runtime_pb2 import (
    PushTaskOutputRequest,
    SendTaskHeartbeatRequest,
)
from flwr.supercore.interceptors import SuperExecAuthHttpInterceptor
from flwr.supercore.runtime import RuntimeHttpClient

_HEARTBEAT_SECONDS = 10


def executor_credentials(secret: Path) -> SuperExecAuthHttpInterceptor:
    """Without the secret, no other account on this machine can claim a task."""
    return SuperExecAuthHttpInterceptor(
        master_secret=secret.read_bytes(), protected_methods={"/flwr.proto.Runtime/AcquireTask"}
    )


@contextlib.contextmanager
def holding_task(client: RuntimeHttpClient) -> Iterator[None]:
    """Keep the client's task alive for the length of the block, then report how it ended."""
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(_HEARTBEAT_SECONDS):
            with contextlib.suppress(httpx.HTTPError):
                client.SendTaskHeartbeat(SendTaskHeartbeatRequest())

    threading.Thread(target=beat, daemon=True).start()
    status = SubStatus.FAILED
    try:
        yield
        status = SubStatus.COMPLETED
    finally:
        ended.set()
        with contextlib.suppress(httpx.HTTPError):
            client.PushTaskOutput(PushTaskOutputRequest(sub_status=status))
