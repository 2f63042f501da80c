"""Third-party analytics are off unless the user's environment turns them on."""

import os

_OFF = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


def opt_out() -> None:
    """Call before importing onnxruntime, the model hub's client or Prefect."""
    for name, value in _OFF.items():
        os.environ.setdefault(name, value)
