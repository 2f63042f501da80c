"""Where a shop's records live. The tools read through this, and approved actions are carried out by it.

`shop.backend = "NAME"` in desk.toml chooses `catalog/NAME.py`, whose `connect(kit, settings)` returns one.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from contracts.orders import Order
from contracts.payments import Ledger, Measure, PaymentMethod
from contracts.products import Variant
from contracts.terms import Exchanges, Terms
from shortrein import ActionData, Executor, Failed, Monitor, Result, Scope, Source, Warehouse

Totals = Mapping[str, Mapping[Measure, Decimal]]
"""By order status."""


class Sale(NamedTuple):
    order: Order
    ledger: Ledger


class Orders(NamedTuple):
    orders: Sequence[Order]
    more: bool
    unlisted: int = 0
    """How many are on no page, because they are not on the shortlist."""


class Listing(NamedTuple):
    item_id: str
    """Of any one of the product's versions."""
    name: str
    description: str | None


class Backend(Source):
    """Each method may block. `Nothing` means that it is certainly not there; any doubt is `Failed`.

    A method that takes a scope returns only that customer's records.
    """

    terms: Terms
    """The shop's terms, as far as this back end can keep them."""
    exchanges: Exchanges = Exchanges()
    executor: Executor
    monitor: Monitor | None = None
    """For a back end in which an action that was done can still fail."""
    warehouse: Warehouse | None = None
    """The SQL database behind it, if there is one, for a desk's own `SqlAction`s."""

    @abstractmethod
    def identify(self, address: str) -> Result[str]:
        """The id of the customer who has this email address."""

    @abstractmethod
    def addresses(self, scope: Scope) -> Result[Sequence[str]]:
        """The customer's email addresses."""

    @abstractmethod
    def order(self, scope: Scope, order_id: str) -> Result[Sale]:
        """One order, by its id with or without a #."""

    @abstractmethod
    def orders(self, scope: Scope, page: int, size: int, *, likely: bool = False) -> Result[Orders]:
        """By id. The first page is 1. With `likely`, it may keep to the `shortlist` for the scope's words."""

    @abstractmethod
    def payment_methods(self, scope: Scope) -> Result[Sequence[PaymentMethod]]:
        """By id."""

    @abstractmethod
    def totals(self, scope: Scope, measures: Sequence[Measure]) -> Result[Totals]:
        """Over all the customer's orders. Money that is pending or failed is in no total."""

    @abstractmethod
    def products(self, words: str) -> Result[Sequence[Listing]]:
        """At least the products on sale that the words may name. The caller picks the likeliest."""

    @abstractmethod
    def variants(self, item_ids: Sequence[str]) -> Result[Sequence[Variant]]:
        """Every version of these items' products, by id. A product whose stock is not known is left out."""

    def awaiting_parcels(self, due: Sequence[date]) -> Result[Sequence[str]]:
        """At least the customers with an undelivered parcel that was expected on one of these days."""
        return Failed("unavailable", "This back end cannot list the parcels that are on their way.")

    def by_hand(self, action: ActionData) -> str | None:
        """Instructions for a person, if the executor cannot carry out such an action."""
        return None
