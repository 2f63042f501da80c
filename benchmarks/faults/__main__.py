"""python -m benchmarks.faults [--tickets 10000] [--seed 1] [--no-fencing]"""

import time
from collections import Counter
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal

import cyclopts

from benchmarks.faults.chaos import Chaos
from tests.support.postgres import Postgres
from tests.support.prefect_server import PrefectServer

FAULTS = Counter(kill=20, kill_busy=5, freeze=8, fail_source=3, poison=1, stop_prefect=1)
Kind = Literal["sqlite", "postgresql"]


def main(
    *,
    tickets: int = 10_000,
    seed: int = 1,
    fencing: bool = True,
    on: tuple[Kind, ...] = ("sqlite", "postgresql"),
) -> int:
    """Exits with 1 if the checker finds a fault."""
    failed = False
    with Postgres(durable=True) as postgres, PrefectServer(Path(mkdtemp(prefix="prefect-"))) as prefect:
        for kind in on:
            server = postgres if kind == "postgresql" else None
            faults = FAULTS + Counter(restart_postgres=3 if server else 0)
            folder, started = Path(mkdtemp(prefix="chaos-")), time.monotonic()
            print(f"{kind}: {dict(faults)}; logs in {folder}", flush=True)
            chaos = Chaos(folder, tickets, list(faults.elements()), seed, 3, fencing, server, prefect, 900)
            findings = chaos.run()
            print(f"  {findings.endings.total()} tickets in {time.monotonic() - started:.0f} s")
            print(f"  {dict(findings.endings)}")
            print(f"  {len(chaos.world.refunds)} orders refunded, {chaos.fleet.restarts} runners restarted")
            for fault, found in findings.faults.items():
                print(f"  FAULT: {len(found)} {fault}, such as {found[0]}")
            print("  failed" if findings.faults else "  passed", flush=True)
            failed = failed or bool(findings.faults)
    return int(failed)


if __name__ == "__main__":
    cyclopts.run(main)
