"""Retraining across hospitals on Flower, under secure aggregation."""

import os

# Flower reads these as it is imported, so they are set before any module here can import it.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"
# At its default level it logs several lines for each poll and each message.
os.environ.setdefault("FLWR_LOG_LEVEL", "WARNING")

# Flower's HTTP client would send even loopback traffic to a hospital's outbound proxy.
_direct = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
if _direct != "*" and "127.0.0.1" not in _direct.split(","):
    os.environ["no_proxy"] = f"{_direct},127.0.0.1".lstrip(",")
