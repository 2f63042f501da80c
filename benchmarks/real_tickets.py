"""`shortrein run` on distinct real tickets, beside an earlier release: wall clock, CPU, start-up and memory.

python -m benchmarks.real_tickets DATA [--before COMMIT]

DATA holds tables/, policies/ and tickets.jsonl. Each run is a fresh process, with a throwaway database.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cyclopts

# The command, perhaps with a stopwatch on the neural networks: the encoder, the reader and the reranker.
_LAUNCHER = """
import json, os, resource, sys, time
from shortrein.cli.app import main

spent = []
if os.getenv("STOPWATCH"):
    import onnxruntime
    run = onnxruntime.InferenceSession.run
    def timed(*arguments):
        started = time.thread_time()
        result = run(*arguments)
        spent.append(time.thread_time() - started)
        return result
    onnxruntime.InferenceSession.run = timed
status = main(sys.argv[1:])
peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
print(json.dumps({"cpu": time.process_time(), "networks": sum(spent), "peak": peak / 1024}))
sys.exit(status)
"""
_TIMED = {"before": {"STOPWATCH": "1"}, "now": {"STOPWATCH": "1", "SHORTREIN_RUNNER__PROCESSES": "1"}}
_QUESTION = json.dumps({"from": "visitor@example.com", "body": "How long does standard delivery take?"})
"""What answers it is loaded at the first such question, which is a cost of the start."""


def main(data: Path, *, before: str = "fdddec5", rounds: int = 2) -> None:
    tickets = (data / "tickets.jsonl").resolve()
    lines, results = tickets.read_text().splitlines(), defaultdict(list)
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        trees = {"before": folder / "code", "now": Path.cwd()}
        trees["before"].mkdir()
        archive = subprocess.check_output(["git", "archive", before])
        subprocess.run(["tar", "-x", "-C", trees["before"]], input=archive, check=True)
        (two := folder / "two.jsonl").write_text(f"{lines[0]}\n{_QUESTION}\n")
        sources = ["--shop", (data / "tables").resolve(), "--policies", (data / "policies").resolve()]
        for name, tree in trees.items():
            command(tree, {}, "init", folder / name, *sources)
        for number in range(rounds):
            for name in list(trees)[:: -1 if number % 2 else 1]:
                run = ["run", "--trial", "--json", "--desk", folder / name]
                start, alone = (command(trees[name], _TIMED[name], *run, file) for file in (two, tickets))
                whole = alone if name == "before" else command(trees[name], {}, *run, tickets)
                each = {key: (alone[key] - start[key]) / (len(lines) - 2) * 1000 for key in alone}
                figures = {
                    "wall clock, start included, s": whole["wall"],
                    "the same in one process, s": alone["wall"],
                    "the start: a run of two tickets, s": start["wall"],
                    "each further ticket, ms": (whole["wall"] - start["wall"]) / (len(lines) - 2) * 1000,
                    "CPU a further ticket outside the networks, ms": each["cpu"] - each["networks"],
                    "CPU a further ticket in the networks, ms": each["networks"],
                    "peak memory of a process, MiB": whole["peak"],
                }
                for measure, figure in figures.items():
                    results[measure, name].append(figure)
    print(f"| {len(lines)} tickets | {before} | this tree | ratio |\n|---|---|---|---|")
    for measure in figures:
        old, new = (median(results[measure, name]) for name in trees)
        print(f"| {measure} | {old:.1f} | {new:.1f} | {new / old:.2f} |")


def command(tree: Path, env: dict[str, str], *arguments: str | Path) -> dict[str, float]:
    launcher, started = [sys.executable, "-P", "-c", _LAUNCHER], time.perf_counter()
    env = {**os.environ, **env, "PYTHONPATH": str(tree)}
    ran = subprocess.run([*launcher, *arguments], env=env, capture_output=True, text=True)
    if ran.returncode:
        raise SystemExit(ran.stderr)
    return {"wall": time.perf_counter() - started, **json.loads(ran.stdout.splitlines()[-1])}


if __name__ == "__main__":
    cyclopts.run(main)
