"""shortrein demo"""

import math
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from shortrein.channels.exports import Exports
from shortrein.cli.options import Flag
from shortrein.cli.output import show, show_outcome
from shortrein.core.review import Ruling
from shortrein.desk.config import Config
from shortrein.desk.scaffold import scaffold
from shortrein.files.row import BadRow
from shortrein.runtime.importing import Imported, import_tickets
from shortrein.runtime.rulings import rule
from shortrein.runtime.runner import running
from shortrein.runtime.service import Service
from shortrein.store import reviews


def demo(*, serve: Flag = False) -> None:
    """Run the sample inbox through a fresh copy of the sample shop.

    Parameters
    ----------
    serve
        Go on to serve the desk.
    """
    # The demo approves a refund, so no setting may point it at a real database, shop or mailbox.
    harmless = ("SHORTREIN_MODELS", "SHORTREIN_ROUTING__ENCODER")
    for name in [name for name in os.environ if name.upper().startswith("SHORTREIN_")]:
        if not name.upper().startswith(harmless):
            del os.environ[name]

    with TemporaryDirectory(prefix="shortrein-demo-", ignore_cleanup_errors=True) as folder:
        scaffold(Path(folder))
        service = Service.open(Config.find(Path(folder)))
        anyio.run(_show, service, Path(folder, "inbox.jsonl"))
        if serve:
            from shortrein.cli.serve import listen

            listen(service, "127.0.0.1", 8000)
        service.database.close()


async def _show(service: Service, inbox: Path) -> None:
    await import_tickets(service, Exports().read([inbox]), _report)
    waiting = await service.database.read(reviews.list_open, 100)
    for review in [review for review in waiting if review.kind == "approval"][:1]:
        show("Approving the first proposal, as a reviewer would:\n", "bold")
        async with running(service):
            await rule(service, review.id, Ruling(decision="approve"), "demo")
            show_outcome((await service.settled([review.ticket_id], math.inf))[0])
    show("For a desk of your own: shortrein init my-desk")


def _report(one: Imported | BadRow) -> None:
    if isinstance(one, Imported):
        show_outcome(one.outcome, one.submission.body)
