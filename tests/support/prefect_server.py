"""A throw-away Prefect server, for tests and benchmarks."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import httpx2

from tests.support.programs import free_port


class PrefectServer:
    """`env` points a process at this server and at no other. `settings` are more PREFECT_ variables."""

    def __init__(self, home, **settings):
        self.home, self.port = home, free_port()
        self.url = f"http://127.0.0.1:{self.port}/api"
        self.command = [sys.executable, "-m", "prefect", "server", "start", "--port", str(self.port)]
        self.env = {
            "PREFECT_HOME": str(home),
            "PREFECT_PROFILES_PATH": str(home / "profiles.toml"),
            "PREFECT_API_URL": self.url,
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
            "PREFECT_SERVER_UI_ENABLED": "false",
            "DO_NOT_TRACK": "1",
            **settings,
        }

    def __enter__(self):
        self.home.mkdir(exist_ok=True)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with (self.home / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                self.command,
                env=isolated_env(self.env),
                stdout=log,
                stderr=log,
                cwd=self.home,
                start_new_session=True,
            )
        deadline = time.monotonic() + 150
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx2.HTTPError):
                if httpx2.get(f"{self.url}/health").is_success:
                    return
            time.sleep(0.3)
        self.stop()
        raise RuntimeError(f"Prefect did not start:\n{(self.home / 'server.log').read_text()}")

    def stop(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def post(self, path, **body):
        return httpx2.post(f"{self.url}/{path}", json=body, timeout=60).raise_for_status().json()


def isolated_env(variables):
    """This process's environment, without any server or collector that it may name."""
    foreign = ("PREFECT_", "OTEL_", "SHORTREIN_", "LANGSMITH_", "LANGCHAIN_", "DBOS_")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | variables
