"""`shortrein serve` on the sample desk: intake latency, idle CPU and resident memory.

python -m benchmarks.serving
"""

import json
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import cyclopts

from benchmarks.contenders.protocol import BODY
from benchmarks.processes import cpu_seconds, resident_mib
from tests.support.postgres import Postgres
from tests.support.prefect_server import isolated_env
from tests.support.programs import free_port

SHORTREIN = Path(sys.executable).with_name("shortrein")
IDLE_SECONDS = 20
REQUESTS_A_SECOND = 20


def main(*, requests: int = 500) -> None:
    print("| database | mode | intake median | 99th percentile | CPU a request | idle CPU | resident |")
    print("|---|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        subprocess.run([SHORTREIN, "init", folder], check=True, capture_output=True)
        for name, url in (("SQLite", "sqlite:///tickets.db"), ("PostgreSQL", postgres.new_database())):
            env = isolated_env({"SHORTREIN_DESK": folder, "SHORTREIN_DATABASE_URL": url})
            for mode, flags in (("deciding too", []), ("intake only", ["--intake-only"])):
                print(f"| {name} | {mode} | {measure(env, flags, requests)} |", flush=True)


def measure(env: dict[str, str], flags: list[str], requests: int) -> str:
    key = subprocess.check_output(
        [SHORTREIN, "keys", "add", "benchmark", "--role", "submitter"], env=env, text=True
    )
    port = free_port()
    command = [SHORTREIN, "serve", "--port", str(port), *flags]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stderr if "Serving" in line)
            time.sleep(3)
            start = cpu_seconds(server.pid)
            time.sleep(IDLE_SECONDS)
            idle, start = (cpu_seconds(server.pid) - start) / IDLE_SECONDS, cpu_seconds(server.pid)
            waits = submit(port, key.strip(), requests)
            each, memory = (cpu_seconds(server.pid) - start) / requests * 1000, resident_mib(server.pid)
        finally:
            server.terminate()
    latency = f"{median(waits):.1f} ms | {quantiles(waits, n=100)[98]:.1f} ms"
    return f"{latency} | {each:.1f} ms | {idle:.1%} | {memory:.0f} MiB"


def submit(port: int, key: str, requests: int) -> list[float]:
    """Milliseconds from sending each ticket until it is durable and answered."""
    connection, waits = HTTPConnection("127.0.0.1", port), []
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    for number in range(requests):
        body = json.dumps({"from": "ada@example.com", "body": f"{BODY} This is message {number}."}).encode()
        started = time.perf_counter()
        connection.request("POST", "/v1/tickets", body, headers)
        with connection.getresponse() as answer:
            assert answer.status == 202, answer.read()
            answer.read()
        waits.append((time.perf_counter() - started) * 1000)
        time.sleep(max(1 / REQUESTS_A_SECOND - waits[-1] / 1000, 0))
    return waits


if __name__ == "__main__":
    cyclopts.run(main)
