"""Peak memory of `shortrein run` as its input grows: python benchmarks/importing.py [ROWS...]"""

import csv
import json
import os
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from shortrein.desk.scaffold import scaffold

COMMAND = [sys.executable, "-c", "import sys; from shortrein.cli.app import main; sys.exit(main())"]


def write_export(file: Path, inbox: Path, rows: int) -> None:
    """No two rows are alike. Most are settled by a rule, so that the run measures importing, not routing."""
    samples = [json.loads(line) for line in inbox.read_text(encoding="utf-8").splitlines()]
    quick = [sample for sample in samples if sample["id"] in ("away", "chargeback")]
    with file.open("w", encoding="utf-8", newline="") as table:
        writer = csv.writer(table)
        writer.writerow(["Ticket ID", "Requester email", "Subject", "Description"])
        for number, sample in enumerate(islice(cycle(samples + quick * 500), rows)):
            writer.writerow([number, sample["from"], f"{sample['subject']} (ref {number:x})", sample["body"]])


def measure(desk: Path, rows: int) -> None:
    export, results = desk / "export.csv", desk / "results.csv"
    write_export(export, desk / "inbox.jsonl", rows)
    process = subprocess.Popen([*COMMAND, "run", export, "--trial", "--csv", results, "--desk", desk])
    _, status, usage = os.wait4(process.pid, 0)
    with results.open(encoding="utf-8-sig", newline="") as table:
        decided = sum(1 for _ in csv.DictReader(table))
    cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(
        f"{rows:,} rows: exit {status}, {decided:,} outcomes, peak {peak:.0f} MiB, {cpu:.0f} s of CPU",
        flush=True,
    )


def main(sizes: list[int]) -> None:
    with TemporaryDirectory() as folder:
        scaffold(Path(folder))
        for rows in sizes:
            measure(Path(folder), rows)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10_000, 100_000])
