"""Retraining across hospitals on Flower, under secure aggregation."""

import logging
import os

# Flower reads these as it is imported, so they are set before any module here can import it.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"
# At its default level it logs several lines for each poll and each message.
os.environ.setdefault("FLWR_LOG_LEVEL", "WARNING")
# It has a handler of its own, and would also pass its debug lines to the application's.
_flower_log = logging.getLogger("flwr")
_flower_log.propagate = False
_flower_log.addFilter(lambda line: "authentication is experimental" not in str(line.msg))

# Flower's HTTP client would send even loopback traffic to a hospital's outbound proxy.
_direct = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
if _direct != "*" and "127.0.0.1" not in _direct.split(","):
    os.environ["no_proxy"] = f"{_direct},127.0.0.1".lstrip(",")
