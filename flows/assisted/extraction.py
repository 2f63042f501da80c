"""A model reads the requests in a ticket that the local reader gave up on."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from pydantic import Field

from contracts.categories import Category
from flows.assisted.corroboration import doubt, named
from flows.brief import Brief
from flows.checking import check
from flows.holdings import Holdings, read_holdings
from flows.matching.addresses import without_addresses
from flows.matching.order_ids import names_a_stranger, typed_in
from flows.requests import Request
from shortrein import Case, Escalate, Evidence, Frozen, Job, Toolbox, Verdict

Understand = Callable[[Case, Toolbox], Awaitable[Brief | Verdict]]

EXTRACT = Job(
    "extract",
    1,
    """
    List the `requests` that stand in a customer's message to a shop, one for each thing wanted and each
    order. Leave out what they deny, take back or only imagine. For each, give its label as `intent`, and as
    `text` the customer's exact words for it. Take ids from the evidence: `item_ids` for the items to return
    or swap, `new_item_ids` for their replacements in the same order, `payment_method_id` only if they name a
    method, and `address` as they wrote it. Leave empty whatever they left open; never guess. `complete` is
    false if the message asks for anything that these requests do not cover.
    """,
    quizzed=True,
)


class Reading(Frozen):
    requests: tuple[Request, ...] = Field(max_length=8)
    complete: bool


def with_extraction(understand: Understand) -> Understand:
    async def assisted(case: Case, tools: Toolbox) -> Brief | Verdict:
        local = await understand(case, tools)
        if isinstance(local, Escalate) and local.cause in ("not_understood", "unsure"):
            return await _extract(case, tools) or local
        return local

    return assisted


async def _extract(case: Case, tools: Toolbox) -> Brief | Verdict | None:
    if tools.models is None or not case.known_customer or case.ticket.history:
        return None
    if any(part.best == Category.UNKNOWN and not part.in_subject for part in case.classification.parts):
        return None  # whatever else a model read in it, that sentence would still need a person
    if isinstance(holdings := await read_holdings(tools, variants=True), Escalate):
        return holdings
    message = f"{case.ticket.subject}\n{case.text}"
    if names_a_stranger(without_addresses(message), holdings.orders, shape=None):
        return Escalate("foreign_order", "It names an order that is not on this customer's account.")
    gate = partial(_objection, case, holdings)
    options = list(_options(message, holdings))
    reading = await tools.models.ask(EXTRACT, Reading, {"message": message}, gate, evidence=options)
    return check(reading.requests, holdings) if reading and reading.complete and reading.requests else None


def _objection(case: Case, holdings: Holdings, reading: Reading) -> str | None:
    return doubt(reading.requests, case, holdings) if reading.complete and reading.requests else None


def _options(message: str, holdings: Holdings) -> Iterator[Evidence]:
    """What may be chosen from. The likeliest comes first, as the window may not hold it all."""
    for method in holdings.methods:
        yield Evidence(source="payment methods", text=f"{method.payment_method_id}: {method}")
    for order in sorted(holdings.orders, key=lambda order: not typed_in(message, [order])):
        items = "".join(f"\nitem {item.item_id}: {item}" for item in order.items)
        yield Evidence(
            source=f"order {order.order_id}", text=f"Order {order.order_id}, {order.status}{items}"
        )
    for variant in named(holdings.variants, message):
        yield Evidence(source=f"catalogue {variant.item_id}", text=f"item {variant.item_id}: {variant}")
