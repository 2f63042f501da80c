"""python -m benchmarks.faults [--tickets 10000] [--seed 1] [--full-disk] [--no-fencing]"""

import math
import os
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal

import cyclopts

from benchmarks.faults.chaos import Chaos
from benchmarks.faults.disk import Disk
from benchmarks.processes import cpu_seconds
from tests.support.postgres import Postgres
from tests.support.prefect_server import PrefectServer

FAULTS = Counter(kill=20, kill_busy=5, freeze=8, fail_source=3, poison=1)
Kind = Literal["sqlite", "postgresql"]


def main(
    *,
    tickets: int = 10_000,
    seed: int = 1,
    on: tuple[Kind, ...] = ("sqlite", "postgresql"),
    fencing: bool = True,
    prefect: bool = True,
    full_disk: bool = False,
    lease_seconds: float = 3,
    minutes: float = math.inf,
    acting_one_in: int = 8,
) -> int:
    """Exits with 1 if the checker finds a fault. `full_disk` needs root. Intake ends after `minutes`."""
    failed = False
    with ExitStack() as stack:
        disk = stack.enter_context(Disk()) if full_disk else None
        postgres = stack.enter_context(Postgres(durable=True, within=disk and disk.path))
        api = stack.enter_context(PrefectServer(Path(mkdtemp(prefix="prefect-")))) if prefect else None
        for kind in on:
            server = postgres if kind == "postgresql" else None
            more = Counter(restart_postgres=3 * bool(server), stop_prefect=prefect, fill_disk=3 * full_disk)
            folder, started = Path(mkdtemp(prefix="chaos-")), time.monotonic()
            print(f"{kind}: logs in {folder}", flush=True)
            faults = list((FAULTS + more).elements())
            patience, cpu = 180 + tickets / 250, cpu_seconds(os.getpid())
            chaos = Chaos(folder, tickets, faults, seed, lease_seconds, fencing, server, api, patience, disk)
            chaos.seconds, chaos.acting_one_in = minutes * 60, acting_one_in
            findings = chaos.run()
            count, cpu = findings.endings.total(), cpu_seconds(os.getpid()) - cpu
            seconds = time.monotonic() - started
            print(f"  {count} tickets in {seconds:.0f} s, with {1000 * cpu / count:.1f} ms of CPU each")
            print(f"  {dict(chaos.struck)}\n  {dict(findings.endings)}")
            print(f"  {len(chaos.world.keys)} actions done, {chaos.fleet.restarts} runners restarted")
            for fault, found in findings.faults.items():
                print(f"  FAULT: {len(found)} {fault}, such as {found[0]}")
            print("  failed" if findings.faults else "  passed", flush=True)
            failed = failed or bool(findings.faults)
    return int(failed)


if __name__ == "__main__":
    cyclopts.run(main)
