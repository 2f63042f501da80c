"""What the four tools read from Shopify. Nothing is kept between calls."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import wraps
from typing import ParamSpec, TypeVar

from pydantic import JsonValue

from catalog.backend import Backend, Listing, Orders, Sale, Totals
from catalog.rows import checked
from catalog.shopify import operations
from catalog.shopify.admin import VERSION, Admin, Json, ShopifyError, short_id
from catalog.shopify.executor import ShopifyExecutor
from catalog.shopify.orders import (
    ALL_ORDERS,
    TAG,
    Account,
    Snapshot,
    customer_id,
    in_stock,
    is_on_sale,
    keys_in,
    method_of,
    options_of,
    outline_of,
    refund_by,
    scopes_in,
    variant_id,
)
from catalog.shopify.steps import by_hand
from catalog.shortlist import FEW, shortlist
from contracts.actions import SHOP_ACTION
from contracts.payments import Measure, PaymentMethod
from contracts.products import Variant
from contracts.terms import Exchanges, Terms
from shortrein import ActionData, Failed, Found, Nothing, Result, Scope, Setback

P = ParamSpec("P")
T = TypeVar("T")

TO_READ = ("read_customers", "read_orders", "read_products", "read_returns")
TO_ACT = ("read_locations", "write_order_edits", "write_orders", "write_returns")
_WATCHED_DAYS = 3
_PAY_AGAIN = "Unless someone already has, refund it again in Shopify."
_AT_ONCE = 3
_MOST_WORDS = 25
_LONGEST_JOURNEY = timedelta(30)


def _or_failed(read: Callable[P, Result[T]]) -> Callable[P, Result[T]]:
    @wraps(read)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> Result[T]:
        try:
            return checked(lambda: read(*args, **kwargs))
        except ShopifyError as error:
            return error.failure

    return guarded


class ShopifyBackend(Backend):
    exchanges = Exchanges(processed_in="Shopify")

    def __init__(self, admin: Admin, terms: Terms) -> None:
        self._admin, self.terms = admin, terms
        self.executor, self.monitor = ShopifyExecutor(admin, terms), self

    def describe(self) -> JsonValue:
        return {"shopify": VERSION}

    def health(self) -> Failed | None:
        found = self._installed_with(TO_READ)
        return found if isinstance(found, Failed) else None

    def check(self) -> Result[str]:
        return self._installed_with((*TO_READ, ALL_ORDERS, *TO_ACT))

    @_or_failed
    def setbacks(self) -> Result[Sequence[Setback]]:
        """A pending refund that fails changes its order."""
        since = datetime.now(UTC) - timedelta(_WATCHED_DAYS)
        search = f"tag:{TAG} AND updated_at:>={since:%Y-%m-%d}"
        _, orders = self._admin.pages(operations.RECENT_REFUNDS, "orders", search=search)
        return Found(
            [
                Setback(key, f"The refund for {order['name']} failed. {_PAY_AGAIN}", it["id"])
                for order in orders
                for key in sorted(keys_in(order))
                if (refund := refund_by(key, order))
                for it in refund["transactions"]["nodes"]
                if it["status"] in ("FAILURE", "ERROR")
            ]
        )

    def by_hand(self, action: ActionData) -> str | None:
        return by_hand(SHOP_ACTION.validate_python(action))

    @_or_failed
    def identify(self, address: str) -> Result[str]:
        customer = self._admin.query(operations.CUSTOMER, address=address)["customerByIdentifier"]
        if customer and address.casefold() in map(str.casefold, _addresses_of(customer)):
            return Found(short_id(customer))
        return Nothing("No customer has that address.")

    @_or_failed
    def addresses(self, scope: Scope) -> Result[Sequence[str]]:
        return Found(_addresses_of(self._account(scope).customer))

    @_or_failed
    def order(self, scope: Scope, order_id: str) -> Result[Sale]:
        """The id is compared here with the customer's own. Shopify's search would also find others."""
        account = self._account(scope)
        if (found := account.find(order_id)) is None:
            return Nothing("The customer has no such order.")
        return Found(Snapshot.read(self._admin, account, found, self.terms).in_our_currency().sale)

    @_or_failed
    def orders(self, scope: Scope, page: int, size: int, *, likely: bool = False) -> Result[Orders]:
        account = self._account(scope)
        orders = every = account.every_order()
        if likely and len(orders) > FEW:
            _, found = self._admin.pages(operations.OUTLINES, "customer", "orders", id=account.customer["id"])
            chosen = shortlist([outline_of(it, account.zone) for it in found], scope.words, self.terms)
            orders = [it for it in orders if it["name"] in chosen]
        rest = orders[(page - 1) * size :]
        read = [it.sale.order for it in self._read(account, rest[:size])]
        return Found(Orders(read, len(rest) > size, len(every) - len(orders)))

    @_or_failed
    def payment_methods(self, scope: Scope) -> Result[Sequence[PaymentMethod]]:
        """Those that paid for their orders. An app cannot see a customer's saved cards."""
        _, orders = self._admin.pages(operations.METHODS, "customer", "orders", id=customer_id(_own(scope)))
        used = [
            method_of(it, order["name"])
            for order in orders
            for it in order["transactions"]
            if it["kind"] in ("SALE", "AUTHORIZATION") and it["status"] in ("SUCCESS", "PENDING")
        ]
        return Found(sorted(set(used), key=lambda method: method.key))

    @_or_failed
    def totals(self, scope: Scope, measures: Sequence[Measure]) -> Result[Totals]:
        account = self._account(scope)
        totals: dict[str, dict[Measure, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
        for snapshot in self._read(account, account.every_order()):
            order, ledger = snapshot.in_our_currency().sale
            totals[order.status]["orders"] += 1
            for entry in (it for it in ledger.entries if it.status == "succeeded"):
                totals[order.status]["paid" if entry.kind == "payment" else "refunded"] += entry.amount
        return Found(totals)

    @_or_failed
    def products(self, words: str) -> Result[Sequence[Listing]]:
        """Only letters and digits reach Shopify's search. A word's start finds it even if misspelt."""
        said = list(dict.fromkeys(re.findall(r"[^\W_]{3,}", words.lower())))[:_MOST_WORDS]
        if not said:
            return Found([])
        titles = " OR ".join(dict.fromkeys(f"title:{it}" for word in said for it in (word, f"{word[:3]}*")))
        found = self._admin.query(operations.PRODUCTS, search=f"status:active AND ({titles})")
        return Found(
            [
                Listing(short_id(variant), product["title"], product["description"] or None)
                for product in found["products"]["nodes"]
                for variant in product["variants"]["nodes"]
                if is_on_sale(product)
            ]
        )

    @_or_failed
    def variants(self, item_ids: Sequence[str]) -> Result[Sequence[Variant]]:
        ids = [variant_id(it) for it in dict.fromkeys(item_ids) if re.fullmatch(r"[0-9]{1,18}", it)]
        nodes = self._admin.query(operations.PRODUCTS_OF, ids=ids)["nodes"] if ids else []
        if not (products := {short_id(it["product"]) for it in nodes if it}):
            return Found([])
        search = f"product_ids:{','.join(sorted(products))}"
        _, found = self._admin.pages(operations.VARIANTS, "productVariants", search=search)
        products -= {short_id(it["product"]) for it in found if in_stock(it, it["product"]) is None}
        variants = [
            Variant(
                item_id=short_id(it),
                product_id=short_id(it["product"]),
                name=it["product"]["title"],
                options=options_of(it),
                price=it["price"],
                available=bool(in_stock(it, it["product"])),
            )
            for it in found
            if short_id(it["product"]) in products
        ]
        return Found(sorted(variants, key=lambda variant: variant.key))

    @_or_failed
    def awaiting_parcels(self, due: Sequence[date]) -> Result[Sequence[str]]:
        """Shopify cannot search by a parcel's date, so each day's changed orders are read."""
        in_utc = {str(day + timedelta(shift)) for day in due for shift in (-1, 0, 1)}
        customers: set[str] = set()
        day = min(due, default=self.terms.today()) - _LONGEST_JOURNEY
        while day <= self.terms.today() + timedelta(1):
            start, day = day, day + timedelta(1)
            search = f"updated_at:>='{start}T00:00:00Z' AND updated_at:<'{day}T00:00:00Z'"
            customers |= {
                short_id(order["customer"])
                for order in self._admin.pages(operations.PARCELS, "orders", search=search)[1]
                for it in order["fulfillments"]
                if order["customer"] and not it["deliveredAt"]
                if (it["estimatedDeliveryAt"] or "")[:10] in in_utc
            }
        return Found(sorted(customers))

    @_or_failed
    def _installed_with(self, scopes: Sequence[str]) -> Result[str]:
        data = self._admin.query(operations.INSTALLATION)
        granted = scopes_in(data)
        granted |= {scope.replace("write_", "read_") for scope in granted}
        if missing := [scope for scope in scopes if scope not in granted]:
            remedy = "Release a version of the app that has them all, and approve it in the store."
            return Failed("forbidden", f"The Shopify app lacks the scope {', '.join(missing)}. {remedy}")
        if (currency := data["shop"]["currencyCode"]) != self.terms.currency:
            return Failed("malformed", f'The store sells in {currency}. Set shop.currency = "{currency}".')
        return Found("The Shopify app has every scope that it needs.")

    def _account(self, scope: Scope) -> Account:
        return Account.read(self._admin, _own(scope))

    def _read(self, account: Account, orders: Sequence[Json]) -> list[Snapshot]:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            return list(
                pool.map(lambda it: Snapshot.read(self._admin, account, it["id"], self.terms), orders)
            )


def _own(scope: Scope) -> str:
    if scope.customer is None:
        raise ShopifyError(Failed("forbidden", "The sender is not a known customer."))
    return scope.customer


def _addresses_of(customer: Json) -> list[str]:
    return [it["emailAddress"] for it in [customer["defaultEmailAddress"]] if it]
