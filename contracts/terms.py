"""The shop's terms of trade."""

from datetime import UTC, date, datetime
from decimal import Decimal
from re import Pattern

from pydantic import Field

from shortrein import Frozen, Money


class Terms(Frozen):
    currency: str = Field("USD", pattern="^[A-Z]{3}$")
    return_days: int = Field(30, ge=0)
    """It applies only to orders that have a delivery date."""
    order_id: Pattern[str] | None = None
    """How an order id looks in a ticket. Without it, the shape is taken from the customer's own orders."""
    as_of: date | None = None
    """Pins today's date, for a shop whose data stands still."""

    def today(self) -> date:
        return self.as_of or datetime.now(UTC).date()

    def money(self, amount: Decimal | int) -> Money:
        return Money.of(amount, self.currency)
