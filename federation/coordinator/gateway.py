"""The coordinator's public port: the Fleet API and enrolment, and nothing else.

deploy/fleet-proxy.conf does the same for a hospital that would rather use nginx.
"""

import ssl
import sys
from pathlib import Path

import httpx
import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from federation.config import MAX_MESSAGE_BYTES
from federation.coordinator.link import Coordinator
from federation.processes import end_with_parent

_SMALL_REQUEST_BYTES = 16 * 1024
_FLEET_CALLS = {
    "activate-node": _SMALL_REQUEST_BYTES,
    "deactivate-node": _SMALL_REQUEST_BYTES,
    "send-node-heartbeat": _SMALL_REQUEST_BYTES,
    "get-run": _SMALL_REQUEST_BYTES,
    "get-fab": _SMALL_REQUEST_BYTES,
    "pull-messages": _SMALL_REQUEST_BYTES,
    "push-messages": _SMALL_REQUEST_BYTES,
    "pull-object": _SMALL_REQUEST_BYTES,
    "push-object": MAX_MESSAGE_BYTES,
    "confirm-message-received": _SMALL_REQUEST_BYTES,
}


def gateway(coordinator: Coordinator, enrol_url: str) -> Starlette:
    trust = ssl.create_default_context(cafile=coordinator.certificates.authority)
    upstream = httpx.AsyncClient(verify=trust, timeout=60, trust_env=False)

    def forward(path: str, target: str, limit: int) -> Route:
        # The target is fixed here, so nothing in a request can steer it.
        async def endpoint(request: Request) -> Response:
            body = bytearray()
            try:
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > limit:
                        return Response("The request is too large.", 413)
                reply = await upstream.post(target, content=bytes(body), headers=_passed(request))
            except ClientDisconnect:
                return Response("The request was cut short.", 400)
            except httpx.TransportError:
                return Response("The coordinator is not running.", 502)
            return Response(reply.content, reply.status_code, _passed(reply))

        return Route(path, endpoint, methods=["POST"])

    link = f"https://{coordinator.address}"
    routes = [
        forward(f"/v1/fleet/{call}", f"{link}/v1/fleet/{call}", limit)
        for call, limit in _FLEET_CALLS.items()
    ]
    return Starlette(routes=[*routes, forward("/v1/join", enrol_url, _SMALL_REQUEST_BYTES)])


def _passed(message: Request | httpx.Response) -> dict[str, str]:
    return {
        name: value
        for name, value in message.headers.items()
        if name in ("accept", "content-type") or name.startswith("flwr-")
    }


def main(coordinator: Coordinator, host: str, port: str, enrol_url: str) -> None:
    end_with_parent()
    uvicorn.run(
        gateway(coordinator, enrol_url),
        host=host,
        port=int(port),
        ssl_certfile=coordinator.certificates.server,
        ssl_keyfile=coordinator.certificates.server_key,
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=2,
    )


if __name__ == "__main__":
    main(Coordinator(Path(sys.argv[1])), *sys.argv[2:])
