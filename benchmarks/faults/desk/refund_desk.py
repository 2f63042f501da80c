"""A desk with one remote source and three actions. It loads in a moment, so runners can be killed often."""

import json
import os
import re
import signal
import socket
from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import shortrein as sr

_ACTIONS = {"refund": ("refund",), "replace": ("replace",), "cancel": ("cancel", "refund")}
_DONE = {"refund": "refunded", "replace": "replaced", "cancel": "cancelled"}


class Settings(sr.Frozen):
    url: str


class Order(sr.Frozen):
    id: str
    wanted: tuple[str, ...] = ()
    """The kinds of action."""


class Entry(sr.Frozen):
    text: str


class Ledger(sr.Tool[Order, Entry]):
    name = "ledger"
    description = "The state of one order."
    contract = sr.Contract(version=1, scope="customer", addressing="By id.", ordering="None.", remote=True)
    args, result = Order, Entry

    def __init__(self, url: str) -> None:
        self._url = urlsplit(url)

    def run(self, args: Order, scope: sr.Scope) -> sr.Result[Entry]:
        with suppress(OSError), socket.socket() as ledger:
            ledger.settimeout(60)
            ledger.connect((self._url.hostname, self._url.port))
            ledger.sendall(f"GET {self._url.path}/{args.id}/{os.getpid()} HTTP/1.0\r\n\r\n".encode())
            head, _, body = ledger.recv(4096).partition(b"\r\n\r\n")
            if head.startswith(b"HTTP/1.1 200"):
                return sr.Found(Entry(**json.loads(body)))
        return sr.Failed("unavailable", "The ledger did not answer.")

    def evidence(self, value: Entry) -> Iterable[sr.Evidence]:
        return [sr.Evidence(source="ledger", text=value.text)]


class Unset:
    """`[actions] url` puts the HTTP executor in its place."""

    idempotent = False

    def execute(self, action: sr.ActionData, customer: str, key: str) -> sr.Refused:
        return sr.Refused("No order system is set.")

    def read_back(self, action: sr.ActionData, customer: str, key: str) -> sr.Nothing:
        return sr.Nothing("No order system is set.")


@sr.worker(tools=[Ledger])
async def look_up(task: Order, tools: sr.Toolbox) -> sr.Result[Entry]:
    """Reads one order."""
    return await tools.call(Ledger, task)


async def understand(case: sr.Case, tools: sr.Toolbox) -> Order | sr.Verdict:
    """It takes no care with bad input, on purpose: one order id kills the process, and others raise."""
    if "POISON" in case.text:
        os.kill(os.getpid(), signal.SIGKILL)
    if case.text == "Never mind.":
        return sr.Withdraw()
    if case.text == "Please refund my order.":
        return sr.Ask(sr.Draft.of(sr.say("Which order do you mean?")))
    if not (named := re.search(r"A\d+", case.text)):
        raise ValueError(f"No order is named in: {case.text}")
    said = " ".join([*(turn.text for turn in case.ticket.history), case.text])
    return Order(id=named[0], wanted=next((kinds for word, kinds in _ACTIONS.items() if word in said), ()))


def draft(order: Order, findings: sr.Findings) -> sr.Verdict:
    evidence = sr.Evidence(source="ledger", text=findings.of(look_up).text)
    if not order.wanted:
        return sr.Answer(sr.Draft.of(sr.say(evidence.text, evidence)))
    return sr.Propose(tuple(_proposal(kind, order.id, evidence) for kind in order.wanted))


def _proposal(kind: str, order_id: str, evidence: sr.Evidence) -> sr.Proposal:
    """An order is refunded or replaced, never both."""
    return sr.Proposal(
        action={"kind": kind, "order_id": order_id},
        summary=f"{kind.capitalize()} {order_id}.",
        claims=(f"{'cancel' if kind == 'cancel' else 'refund'}:{order_id}",),
        confirmation=sr.Draft.of(sr.say(f"Order {order_id} is {_DONE[kind]}.", evidence)),
    )


def restate(actions: Sequence[sr.ActionData]) -> Order:
    return Order(id=str(actions[0]["order_id"]), wanted=tuple(str(action["kind"]) for action in actions))


def build(kit: sr.Kit) -> sr.Desk[Order]:
    return sr.Desk(
        name="refunds",
        intents={"status": "order_status", "refund": "action_required"},
        tools=[Ledger(kit.section("ledger", Settings).url)],
        workers=[look_up],
        identify=sr.Found,
        understand=understand,
        plan=lambda order: [look_up.task(order)],
        draft=draft,
        restate=restate,
        executor=Unset(),
    )
