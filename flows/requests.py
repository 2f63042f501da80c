"""A request, as a reader made it out. The local reader and a language model both end here."""

from contracts.categories import Intent
from contracts.orders import Address
from shortrein import Frozen


class Request(Frozen):
    """One thing that a customer wants, about at most one order. What they left open stays empty."""

    intent: Intent
    text: str
    """The customer's own words for it."""
    order_id: str | None = None
    item_ids: tuple[str, ...] = ()
    """To return or swap: an id for each unit."""
    new_item_ids: tuple[str, ...] = ()
    """Paired with `item_ids` by position."""
    payment_method_id: str | None = None
    address: Address | None = None
