"""What a reviewer sees beside each ticket."""

from collections.abc import Iterator
from datetime import date
from heapq import nlargest

from catalog.get_account_graph import GetAccountGraph
from catalog.get_order import GetOrder
from catalog.shortlist import LATEST
from contracts.orders import Claim, Lot, Order, cost_of
from contracts.tasks import AccountTask, Entry, OrdersTask, Overview, Payments
from shortrein import Found, Result, Toolbox, worker
from workers.lookups import account_lookup, payment_lookup

_CLAIMS = {Claim.REQUESTED: "coming back", Claim.RECEIVED: "back, not yet refunded"}


@worker(tools=[GetAccountGraph, GetOrder])
async def customer_overview(task: AccountTask, tools: Toolbox) -> Result[Overview]:
    """The customer's latest orders, with their parcels and payments."""
    if not isinstance(account := await account_lookup.work(task, tools), Found):
        return account
    latest = nlargest(LATEST, account.value.orders, key=lambda it: it.placed_on or date.min)
    paid = await payment_lookup.work(OrdersTask(order_ids=tuple(it.key for it in latest)), tools)
    if not isinstance(paid, Found):
        return paid
    orders = [
        Entry(
            heading=_line(it.order_id, it.status, _on("placed", it.placed_on)),
            lines=tuple(_about(it, paid.value)),
        )
        for it in latest
    ]
    methods = [
        Entry(heading=_line(it, it.balance is not None and f"balance {it.balance}"))
        for it in account.value.methods
    ]
    return Found(Overview(orders=tuple(orders), payment_methods=tuple(methods)))


def _about(order: Order, paid: Payments) -> Iterator[str]:
    for key, claim in dict.fromkeys((it.key, it.claim) for it in order.items):
        units = [it for it in order.items if (it.key, it.claim) == (key, claim)]
        yield _line(
            *Lot.of(units),
            cost_of(units),
            units[0].final_sale and "final sale",
            claim and _CLAIMS.get(claim, claim),
        )
    for parcel in order.parcels:
        came, due = _on("delivered", parcel.delivered_on), _on("due", parcel.expected_on)
        state = (came or "delivered") if parcel.delivered else (due or "in transit")
        yield _line(f"Parcel {state}", parcel.carrier, parcel.tracking_id)
    if not order.parcels and (order.delivered_on or order.tracking_id):
        yield _line(_on("Parcel delivered", order.delivered_on) or "Parcel", order.tracking_id)
    for entry in paid.ledgers[order.order_id].entries:
        method = paid.methods.get(entry.payment_method_id, "a method that is not on file")
        state = "" if entry.status == "succeeded" else entry.status
        yield _line(f"{entry.kind} of {entry.amount}", method, _on("", entry.paid_on), state)


def _on(word: str, day: date | None) -> str:
    return f"{word} {day.day} {day:%b %Y}".strip() if day else ""


def _line(*parts: object) -> str:
    text = " · ".join(str(part) for part in parts if part)
    return text[:1].upper() + text[1:]
