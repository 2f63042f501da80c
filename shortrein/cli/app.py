"""The `shortrein` command."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from shortrein.core import memory
from shortrein.core.errors import ConflictError, ShortreinError, UnavailableError
from shortrein.telemetry.logs import log_to_stderr

app = App(
    name="shortrein",
    help="Answers support tickets with citations, proposes actions for approval, and escalates the rest.",
)

COMMANDS = {
    "demo": ("scaffold:demo", "Run the sample inbox through a fresh copy of the sample shop."),
    "init": ("scaffold:init", "Write a desk that works at once."),
    "run": ("run:run", "Process the tickets in files, and print their outcomes."),
    "serve": ("serve:serve", "Run the API, the console and the drain loop."),
    "review": ("review:app", "Work the review queue."),
    "pause": ("operations:pause", "Hold replies and approved actions."),
    "resume": ("operations:resume", "End a pause."),
    "accounts": ("accounts:app", "Manage who may sign in to the console."),
    "keys": ("keys:app", "Manage API keys."),
    "audit": ("audit:app", "Check and export the audit log."),
    "erase": ("operations:erase", "Erase a customer's data, or one ticket."),
    "deploy": ("deploy:deploy", "Register the desk with Prefect."),
    "backup": ("operations:backup", "Copy the tickets and the record of actions to one file."),
    "restore": ("operations:restore", "Fill an empty database from a backup, and start paused."),
    "reimport": ("operations:reimport", "Take the table files as the whole truth."),
    "router": ("router:app", "Train a router, try it, and find the categories that it lacks."),
    "reader": ("reader:app", "Fine-tune the reader of a desk of procedures."),
    "lab": ("lab:app", "Find which part of a desk is at fault, and whether a change helps."),
    "doctor": ("operations:doctor", "Try the database, each source and each model tier."),
    "bundle": ("bundle:app", "Inspect the configuration that decides behaviour."),
}
for position, (name, (target, summary)) in enumerate(COMMANDS.items()):
    app.command(f"shortrein.cli.{target}", name=name, help=summary, sort_key=position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 a check failed or rows were refused, 2 bad usage or unreadable input."""
    memory.tune()
    if next(iter(sys.argv[1:] if arguments is None else arguments), None) in ("run", "serve"):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on other runners' cores
    log_to_stderr()
    try:
        return int(app(arguments, exit_on_error=False, result_action="return_value") or 0)
    except CycloptsError:
        return 2
    except ShortreinError as error:
        from shortrein.cli.output import notice

        notice(f"shortrein: {error}")
        return 1 if isinstance(error, ConflictError | UnavailableError) else 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"shortrein: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
