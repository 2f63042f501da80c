"""CPU per no-op ticket, for shortrein and its peers, side by side.

pip install --target PEERS langgraph langgraph-checkpoint-sqlite langgraph-checkpoint-postgres dbos
python -m benchmarks.overhead PEERS
"""

import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from uuid import uuid4

import cyclopts

from benchmarks.processes import cpu_seconds
from tests.support.collector import Collector
from tests.support.postgres import Postgres
from tests.support.prefect_server import PrefectServer, isolated_env

AT_A_TIME = (1, 32)
BASELINE = "LangGraph"


@dataclass(frozen=True)
class Contender:
    name: str
    module: str
    tickets: tuple[int, int]
    """How many a round runs, at each concurrency: enough for a second or two of CPU."""
    arguments: tuple[str, ...] = ()


CONTENDERS = (
    Contender("shortrein, every step journalled", "on_shortrein", (150, 960), ("every",)),
    Contender("shortrein, as shipped", "on_shortrein", (250, 1280), ("paid",)),
    Contender(BASELINE, "on_langgraph", (100, 128)),
    Contender("DBOS", "on_dbos", (60, 96)),
)
PREFECT = Contender("Prefect, a task per step", "on_prefect", (8, 32))


def main(peers: Path, *, rounds: int = 5, only: tuple[str, ...] = ()) -> None:
    """`peers` is where they are installed. `only` keeps the contenders whose names hold these words."""
    results: dict[tuple[str, str], list[list[float]]] = defaultdict(list)

    def chosen(contender: Contender) -> bool:
        return not only or any(word in contender.name for word in only)

    with TemporaryDirectory() as folder, Postgres(durable=True) as postgres, Collector() as collector:
        for number in range(rounds):
            for contender in filter(chosen, CONTENDERS[:: -1 if number % 2 else 1]):
                ours = contender.module == "on_shortrein"
                env = collector.env if ours else {"PYTHONPATH": str(peers.resolve())}
                file, server = f"sqlite:///{folder}/{uuid4().hex}.db", postgres.process.pid
                results["SQLite", contender.name].append(measure(contender, env, file))
                results["PostgreSQL", contender.name].append(
                    measure(contender, env, postgres.new_database(), server)
                )
            if chosen(PREFECT):
                results["PostgreSQL", PREFECT.name].append(measure_prefect(Path(folder), postgres))
        print(f"{len(collector.spans())} spans were exported.")
    report(results)


def measure(contender: Contender, env: dict[str, str], url: str, *servers: int) -> list[float]:
    """Milliseconds of CPU per ticket at each concurrency: of the contender, servers and collector."""
    figures = []
    with started(contender, env, url) as process:
        for count, at_a_time in zip(contender.tickets, AT_A_TIME, strict=True):
            order(process, max(count // 8, 2), at_a_time)  # to warm up
            before = cpu_seconds(process.pid, *servers) + own_cpu()
            order(process, count, at_a_time)
            figures.append((own_cpu() + cpu_seconds(process.pid, *servers) - before) / count * 1000)
    print(contender.name, url.partition(":")[0], *(f"{figure:.2f}" for figure in figures), file=sys.stderr)
    return figures


def measure_prefect(folder: Path, postgres: Postgres) -> list[float]:
    url = postgres.new_database().replace("postgresql:", "postgresql+asyncpg:")
    with PrefectServer(folder / "prefect", PREFECT_SERVER_DATABASE_CONNECTION_URL=url) as server:
        env = server.env | {"PREFECT_LOGGING_LEVEL": "WARNING"}
        return measure(PREFECT, env, url, server.process.pid, postgres.process.pid)


@contextmanager
def started(contender: Contender, env: dict[str, str], url: str) -> Iterator[subprocess.Popen[str]]:
    command = [sys.executable, "-m", f"benchmarks.contenders.{contender.module}", url, *contender.arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=isolated_env(env), text=True, **pipes) as process:
        yield process


def order(process: subprocess.Popen[str], count: int, at_a_time: int) -> None:
    print(count, at_a_time, file=process.stdin, flush=True)
    if process.stdout.readline() != "done\n":
        raise SystemExit(f"{process.args[2]} failed.")


def own_cpu() -> float:
    return sum(os.times()[:2])


def report(results: dict[tuple[str, str], list[list[float]]]) -> None:
    medians = {
        key: [median(column) for column in zip(*rounds, strict=True)] for key, rounds in results.items()
    }
    print("| database | orchestrator | 1 at a time | 32 at a time |\n|---|---|---|---|")
    for (database, name), figures in sorted(medians.items(), key=lambda item: item[0][0], reverse=True):
        baseline = medians.get((database, BASELINE), figures)
        cells = [f"{ms:.1f} ms ({ms / theirs:.2f})" for ms, theirs in zip(figures, baseline, strict=True)]
        print(f"| {database} | {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    cyclopts.run(main)
