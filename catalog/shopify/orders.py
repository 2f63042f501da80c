"""A customer's account and orders as Shopify holds them, and what they are in the shop's own terms."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from catalog.backend import Sale
from catalog.rows import Row, ledger_in, orders_in
from catalog.shopify import operations
from catalog.shopify.admin import Admin, Json, ShopifyError, amount_in, short_id
from catalog.shopify_export import is_final_sale
from catalog.shortlist import Outline
from contracts.orders import EXCHANGING, LOCKED, RETURNING, Claim
from contracts.payments import PaymentMethod
from contracts.terms import Terms
from shortrein import Failed, Frozen

ZERO = Decimal(0)
TAG = "desk-refund"
"""On each order that the desk refunds, so that a refund which fails later can be found."""
DISPUTED = "disputed"
ALL_ORDERS = "read_all_orders"
HIDDEN = f"Shopify hides orders over 60 days old from an app without the scope {ALL_ORDERS}."

_SIZES = (8, 25, 250)
"""How many lines to ask for. Most orders have few, and asking for more is throttled sooner."""
_STATUSES = {"SUCCESS": "succeeded", "FAILURE": "failed", "ERROR": "failed"}
_KINDS = {"SALE": "payment", "CAPTURE": "payment", "AUTHORIZATION": "payment", "REFUND": "refund"}
_UNTRACKED = (None, "FULFILLED", "MARKED_AS_FULFILLED", "SUBMITTED")
_STUCK = ("FAILURE", "NOT_DELIVERED", "LABEL_VOIDED", "READY_FOR_PICKUP", "ATTEMPTED_DELIVERY")


class Mark(Frozen):
    """Left on the order just before a mutation for which Shopify takes no idempotency key."""

    kind: str
    item_ids: tuple[str, ...] = ()
    payment_method_id: str | None = None
    until: dict[str, int] = {}
    """By item, the count that shows it done, where Shopify keeps no note of the action's key."""
    refunds: int = 0
    """How many the order had."""
    at: float


class Marks(Frozen):
    """The value of a metafield that only the app can change."""

    format: Literal[1] = 1
    by_key: dict[str, Mark] = {}


@dataclass(frozen=True)
class Account:
    customer: Json
    orders: list[Json]
    """Only each one's id, name and source."""
    zone: ZoneInfo
    sees_all: bool

    @classmethod
    def read(cls, admin: Admin, customer: str) -> Self:
        data, orders = admin.pages(operations.ACCOUNT, "customer", "orders", id=customer_id(customer))
        orders.sort(key=lambda order: order["name"])
        zone = ZoneInfo(data["shop"]["ianaTimezone"])
        return cls(data["customer"], orders, zone, ALL_ORDERS in scopes_in(data))

    def find(self, name: str) -> str | None:
        """The id of the order. None only if the customer certainly has no such order."""
        found = next((it["id"] for it in self.orders if it["name"] in (name, f"#{name}")), None)
        if found is None and not self.sees_all:
            raise ShopifyError(Failed("forbidden", f"It is not among the customer's recent orders. {HIDDEN}"))
        return found

    def every_order(self) -> list[Json]:
        if not self.sees_all and int(self.customer["numberOfOrders"]) > len(self.orders):
            raise ShopifyError(Failed("forbidden", f"The customer has older orders. {HIDDEN}"))
        return self.orders

    def made_by(self, key: str) -> str | None:
        """The name of the order that an action created."""
        return next((it["name"] for it in self.orders if it["sourceIdentifier"] == key), None)


@dataclass(frozen=True)
class Snapshot:
    """One order at one moment."""

    raw: Json
    account: Account
    terms: Terms

    @classmethod
    def read(cls, admin: Admin, account: Account, order_id: str, terms: Terms) -> Self:
        for size in _SIZES:
            if (raw := admin.query(operations.ORDER, id=order_id, size=size)["order"]) is None:
                raise ShopifyError(Failed("unavailable", "Shopify listed an order, and then withheld it."))
            if not _is_cut_off(raw):
                return cls(raw, account, terms)
        raise ShopifyError(Failed("cut_off", f"{raw['name']} has too many lines or returns to read."))

    @cached_property
    def sale(self) -> Sale:
        parcels = [self._parcel(it) for it in self._parcels]
        address, days = self.raw["shippingAddress"] or {}, [it["delivered_on"] for it in parcels]
        order = {
            **{name: address.get(name) for name in ("address1", "address2", "city", "zip")},
            "state": address.get("provinceCode"),
            "country": address.get("countryCodeV2"),
            "order_id": self.name,
            "status": self._status(parcels),
            "tracking_id": None,
            "placed_on": self._day(self.raw["processedAt"]),
            "delivered_on": max(days) if days and all(days) and not self._has_unsent else None,
            "shipping": sum(
                amount_in(it["discountedPriceSet"]) + self._tax(it)
                for it in self.raw["shippingLines"]["nodes"]
            ),
        }
        rows = {
            "orders": [order],
            "buyer": [{"first_name": self.account.customer["firstName"]}],
            "lines": [row for line in self.lines.values() for row in self._rows_of(line)],
            "bought": [_listed(line) for line in self.lines.values()],
            "parcels": parcels,
            "packed": list(self._packed()),
            "claims": sorted(self._claims(), key=lambda row: row["status"] != Claim.REFUNDED),
        }
        return Sale(orders_in(rows, self.terms)[0], ledger_in(list(self.entries.values())))

    @property
    def name(self) -> str:
        return str(self.raw["name"])

    def in_our_currency(self) -> Self:
        """Amounts are read in the store's currency, and Shopify refunds in the customer's."""
        for how, field in (("paid", "presentmentCurrencyCode"), ("booked", "currencyCode")):
            if (theirs := self.raw[field]) != (ours := self.terms.currency):
                reason = f"{self.name} was {how} in {theirs}, and the desk counts only in {ours}."
                raise ShopifyError(Failed("malformed", reason))
        return self

    @cached_property
    def marks(self) -> dict[str, Mark]:
        return marks_on(self.raw)

    def _day(self, moment: str | None) -> date | None:
        return datetime.fromisoformat(moment).astimezone(self.account.zone).date() if moment else None

    def _status(self, parcels: list[Row]) -> str:
        """Any word that contracts/orders.py does not know keeps the order for a person."""
        raw, progress = self.raw, self.raw["displayFulfillmentStatus"]
        if raw["cancelledAt"]:
            return "cancelled after shipping" if parcels else "cancelled"
        if any(it["status"] != "WON" for it in raw["disputes"]):  # the bank may already have paid it back
            return DISPUTED
        if parcels and any(line["isGiftCard"] for line in self.lines.values()):  # it may have been spent
            return "shipped with a gift card"
        if any(it["status"] == "REQUESTED" for it in raw["returns"]["nodes"]):
            return "return awaiting approval"
        if stuck := [it["displayStatus"] for it in self._parcels if it["displayStatus"] in _STUCK]:
            return _words(stuck[0])
        if not parcels:
            if progress != "UNFULFILLED" or not raw["shippingAddress"]:
                return _words(progress)
            if raw["displayFinancialStatus"] not in ("PAID", "AUTHORIZED", "PARTIALLY_REFUNDED"):
                return "refunded" if raw["displayFinancialStatus"] == "REFUNDED" else "awaiting payment"
            edits = [it for it in self.marks.values() if it.kind == "change_items"]
            return LOCKED if any(Counter(it.until) <= self.ordered for it in edits) else "pending"
        if self._has_unsent and not all(it["status"] for it in parcels):
            return "partly shipped"
        if self._has_unsent or any(it["status"] != "delivered" for it in parcels):
            return "processed"
        is_open = [is_exchange(it) for it in self.returns if it["status"] == "OPEN"]
        return "delivered" if not is_open else EXCHANGING if all(is_open) else RETURNING

    # Goods

    @cached_property
    def lines(self) -> dict[str, Json]:
        return {line["id"]: line for line in self.raw["lineItems"]["nodes"]}

    @cached_property
    def ordered(self) -> Counter[str]:
        """By item, every unit that was ever on the order. It never falls."""
        return _counted((item_id_of(line), line["quantity"]) for line in self.lines.values())

    @cached_property
    def processed(self) -> Counter[str]:
        """By item, the units that have come back. It never falls."""
        return _counted((item_id_of(line), it["processedQuantity"]) for _, it, line in self.returned)

    @cached_property
    def sent(self) -> dict[str, Json]:
        """The lines of every fulfilment, by id."""
        done = [it for it in self.raw["fulfillments"] if it["status"] == "SUCCESS"]
        return {line["id"]: line for it in done for line in it["fulfillmentLineItems"]["nodes"]}

    @cached_property
    def returns(self) -> list[Json]:
        return [it for it in self.raw["returns"]["nodes"] if it["status"] in ("OPEN", "CLOSED")]

    @cached_property
    def returned(self) -> list[tuple[Json, Json, Json]]:
        """Each line of a return, after its return and before the order's line."""
        return [
            (back, it, self.lines[self.sent[it["fulfillmentLineItem"]["id"]]["lineItem"]["id"]])
            for back in self.returns
            for it in back["returnLineItems"]["nodes"]
            if "fulfillmentLineItem" in it
        ]

    def unsent(self, line: Json) -> int:
        return int(min(line["unfulfilledQuantity"], line["currentQuantity"]))

    def free(self, line: Json) -> int:
        """The line's units that are neither refunded nor in a return."""
        awaited = sum(it["quantity"] - it["processedQuantity"] for _, it, of in self.returned if of is line)
        return int(max(line["currentQuantity"] - awaited, 0))

    def _held(self, line: Json) -> int:
        """A unit that was refunded before it shipped, or has been exchanged, is no longer on the order."""
        if self.raw["cancelledAt"]:
            return int(line["quantity"])
        shipped = sum(it["quantity"] for it in self.sent.values() if it["lineItem"]["id"] == line["id"])
        swapped = [it for back, it, of in self.returned if of is line and is_exchange(back)]
        kept = shipped + self.unsent(line) - sum(it["processedQuantity"] for it in swapped)
        return int(max(kept, line["currentQuantity"]))

    def _rows_of(self, line: Json) -> Iterator[Row]:
        """Units cost what Shopify quotes for their refund. It quotes none for those already refunded."""
        held, price = self._held(line), amount_in(line["originalUnitPriceSet"])
        row = {"order_id": self.name, "item_id": item_id_of(line), "price": price}
        quotes = (self.raw["suggestedRefund"] or {}).get("refundLineItems", ())
        for quote in (it for it in quotes if it["lineItem"]["id"] == line["id"] and it["quantity"] <= held):
            discount = price * quote["quantity"] - amount_in(quote["subtotalSet"])
            tax = ZERO if self.raw["taxesIncluded"] else amount_in(quote["totalTaxSet"])
            held -= quote["quantity"]
            yield row | {"quantity": quote["quantity"], "discount": discount, "tax": tax}
        if held:
            discount = sum((amount_in(it["allocatedAmountSet"]) for it in line["discountAllocations"]), ZERO)
            totals = {"discount": discount, "tax": self._tax(line)}
            shares = {name: self.terms.share(it, held, line["quantity"]) for name, it in totals.items()}
            yield row | {"quantity": held} | shares

    def _tax(self, line: Json) -> Decimal:
        """What was added to its price."""
        taxes = () if self.raw["taxesIncluded"] else line["taxLines"]
        return sum((amount_in(tax["priceSet"]) for tax in taxes), ZERO)

    def _claims(self) -> Iterator[Row]:
        def claim(item_id: str, quantity: int, status: Claim, **more: object) -> Row:
            return {"order_id": self.name, "item_id": item_id, "quantity": quantity, "status": status, **more}

        for back, it, line in self.returned:
            item_id, awaited = item_id_of(line), it["quantity"] - it["processedQuantity"]
            if is_exchange(back):
                yield claim(item_id, awaited, Claim.EXCHANGED)
                continue
            mark = next((mark for key, mark in self.marks.items() if is_noted(key, it)), None)
            refund: Json = next(
                (each for each in self.raw["refunds"] if each["return"] == {"id": back["id"]}), {}
            )
            opened = {
                "requested_on": self._day(back["createdAt"]),
                "payment_method_id": mark and mark.payment_method_id,
            }
            arrived = opened | {"received_on": self._day(refund.get("createdAt") or back["closedAt"])}
            coming = awaited if back["status"] == "OPEN" else 0
            yield claim(item_id, it["refundedQuantity"], Claim.REFUNDED, **arrived)
            unpaid = max(it["quantity"] - it["refundedQuantity"] - coming, 0)
            yield claim(item_id, unpaid, Claim.RECEIVED, **arrived)
            yield claim(item_id, coming, Claim.REQUESTED, **opened)
        for line in () if self.raw["cancelledAt"] else self.lines.values():
            in_returns = sum(
                it["quantity"] - it["processedQuantity"] * is_exchange(back)
                for back, it, of in self.returned
                if of is line
            )
            yield claim(
                item_id_of(line), max(self._held(line) - self.free(line) - in_returns, 0), Claim.REFUNDED
            )
        for key, mark in self.marks.items():
            if mark.kind == "replace_items" and self.account.made_by(key):
                yield from (claim(item_id, 1, Claim.REPLACED) for item_id in mark.item_ids)

    # Parcels

    @cached_property
    def _parcels(self) -> list[Json]:
        return [it for it in self.raw["fulfillments"] if it["status"] == "SUCCESS" and it["requiresShipping"]]

    @property
    def _has_unsent(self) -> bool:
        return any(self.unsent(line) and line["requiresShipping"] for line in self.lines.values())

    def _parcel(self, parcel: Json) -> Row:
        tracking = (parcel["trackingInfo"] or [{}])[0]
        return {
            "shipment_id": short_id(parcel),
            "order_id": self.name,
            "carrier": tracking.get("company"),
            "tracking_id": tracking.get("number"),
            "tracking_url": tracking.get("url"),
            "status": _progress_of(parcel),
            "shipped_on": self._day(parcel["createdAt"]),
            "expected_on": self._day(parcel["estimatedDeliveryAt"]),
            "delivered_on": self._day(parcel["deliveredAt"]),
        }

    def _packed(self) -> Iterator[Row]:
        """What needs no shipping, such as a tip, goes with the first parcel: nobody waits for it."""
        weightless = [line for line in self.lines.values() if not line["requiresShipping"]]
        for parcel in self._parcels:
            contents = [
                (line, it["quantity"])
                for it in parcel["fulfillmentLineItems"]["nodes"]
                if (line := self.lines[it["lineItem"]["id"]])["requiresShipping"]
            ]
            for line, quantity in (*contents, *((line, line["quantity"]) for line in weightless)):
                yield {"shipment_id": short_id(parcel), "item_id": item_id_of(line), "quantity": quantity}
            weightless = []

    # Money

    @cached_property
    def transactions(self) -> dict[str, Json]:
        return {it["id"]: it for it in sorted(self.raw["transactions"], key=lambda it: it["createdAt"])}

    @cached_property
    def entries(self) -> dict[str, Row]:
        """The ledger, by transaction. An authorization is a pending payment, until something follows it."""
        followed = {
            it["parentTransaction"]["id"]
            for it in self.transactions.values()
            if it["parentTransaction"] and _STATUSES.get(it["status"]) != "failed"
        }
        entries = {}
        for key, it in self.transactions.items():
            status = _STATUSES.get(it["status"], "pending")
            if it["kind"] == "AUTHORIZATION" and status == "succeeded":
                status = "pending"
            if it["kind"] in _KINDS and not (status == "pending" and key in followed):
                entries[key] = {
                    "order_id": self.name,
                    "kind": _KINDS[it["kind"]],
                    "amount": self.terms.money(amount_in(it["amountSet"])).amount,
                    "payment_method_id": method_of(self._first_of(it), self.name).key,
                    "status": status,
                    "paid_on": self._day(it["processedAt"] or it["createdAt"]),
                }
        return entries

    def _first_of(self, transaction: Json) -> Json:
        """A capture or a refund may not say which card it was."""
        parent = transaction["parentTransaction"]
        return self._first_of(self.transactions[parent["id"]]) if parent else transaction

    def refundable(self, method_id: str) -> dict[str, Decimal]:
        """What is left of each of a method's payments, by transaction."""
        left: dict[str, Decimal] = defaultdict(Decimal)
        for key, entry in self.entries.items():
            if entry["payment_method_id"] != method_id or entry["status"] == "failed":
                continue
            if entry["kind"] == "refund":
                left[(self.transactions[key]["parentTransaction"] or {}).get("id", key)] -= entry["amount"]
            elif entry["status"] == "succeeded":
                left[key] += entry["amount"]
        return left


def customer_id(customer: str) -> str:
    return f"gid://shopify/Customer/{customer}"


def variant_id(item_id: str) -> str:
    return f"gid://shopify/ProductVariant/{item_id}"


def item_id_of(line: Json) -> str:
    """A custom line, or one whose product was deleted, has no variant."""
    return short_id(line["variant"]) if line["variant"] else f"line-{short_id(line)}"


def scopes_in(data: Json) -> set[str]:
    return {scope["handle"] for scope in data["currentAppInstallation"]["accessScopes"]}


def is_exchange(back: Json) -> bool:
    return bool(back["exchangeLineItems"]["nodes"])


def note_for(key: str) -> str:
    """What Shopify is given to keep with each record that an action makes, so that it can be found again."""
    return f"Support desk action {key}."


def is_noted(key: str, record: Json | None) -> bool:
    notes = [(record or {}).get(name) for name in ("note", "staffNote", "returnReasonNote")]
    return any(note_for(key) in note for note in notes if note)


def marks_on(order: Json) -> dict[str, Mark]:
    return Marks.model_validate_json(order["marks"]["value"]).by_key if order["marks"] else {}


def refund_by(key: str, order: Json) -> Json | None:
    """The refund that an action made. That of a return may lack the note: it is the first after the mark."""
    refunds, mark = sorted(order["refunds"], key=lambda it: it["createdAt"]), marks_on(order).get(key)
    later = refunds[mark.refunds :] if mark and mark.kind == "refund_return" else []
    return next(
        iter([it for it in refunds if is_noted(key, it)] or [it for it in later if it["return"]]), None
    )


def keys_in(order: Json) -> set[str]:
    """Of the actions that may have made its refunds."""
    notes = " ".join(refund["note"] or "" for refund in order["refunds"])
    return {*marks_on(order), *re.findall(r"Support desk action (\S+)\.", notes)}


def method_of(transaction: Json, order: str) -> PaymentMethod:
    """Shopify can refund a gift card only for the order that it paid."""
    gateway, card = transaction["gateway"] or "manual", transaction["paymentDetails"] or {}
    if gateway == "gift_card":
        return PaymentMethod(payment_method_id=f"gift_card {order}", kind="gift_card", saved=False)
    if digits := re.search(r"\d{4}$", card.get("number") or ""):
        brand = (card["company"] or "card").lower()
        known = {"kind": "credit_card", "brand": brand, "last_four": digits[0]}
        return PaymentMethod(payment_method_id=f"{brand} {digits[0]}", **known, saved=False)
    kind = "paypal" if "paypal" in gateway else f"{transaction['formattedGateway'] or gateway} payment"
    return PaymentMethod(payment_method_id=gateway, kind=kind, saved=False)


def options_of(variant: Json) -> dict[str, str]:
    return {it["name"]: it["value"] for it in variant["selectedOptions"] if it["value"] != "Default Title"}


def is_on_sale(product: Json) -> bool:
    return product["status"] == "ACTIVE" and product["publishedAt"] is not None


def in_stock(variant: Json, product: Json) -> bool | None:
    """None where stock is not counted or is sold ahead, and for what is not on sale."""
    if not (is_on_sale(product) and product["tracksInventory"]):
        return None
    return (variant["inventoryQuantity"] or 0) > 0 or (None if variant["availableForSale"] else False)


def _listed(line: Json) -> Row:
    variant, product = line["variant"], line["product"]
    row = {"item_id": item_id_of(line), "product_id": item_id_of(line), "name": line["title"]}
    if not (variant and product):
        return row | {
            "options": json.dumps({"version": line["variantTitle"]} if line["variantTitle"] else {})
        }
    return row | {
        "product_id": short_id(product),
        "options": json.dumps(options_of(variant)),
        "available": in_stock(variant, product),
        "final_sale": is_final_sale(product["tags"]),
    }


def _counted(pairs: Iterable[tuple[str, int]]) -> Counter[str]:
    return Counter(key for key, count in pairs for _ in range(count))


def _words(name: str) -> str:
    return name.lower().replace("_", " ")


def _is_cut_off(value: Any) -> bool:
    if isinstance(value, dict):
        return value.get("hasNextPage") or any(map(_is_cut_off, value.values()))
    return isinstance(value, list) and any(map(_is_cut_off, value))


def outline_of(order: Json, zone: ZoneInfo) -> Outline:
    parcels = [it for it in order["fulfillments"] if it["status"] == "SUCCESS"]
    is_unsent = order["displayFulfillmentStatus"] != "FULFILLED" and not order["cancelledAt"]
    times = filter(None, [order["processedAt"], *(it["deliveredAt"] for it in parcels)])
    return Outline(
        order["name"],
        state="cancelled" if order["cancelledAt"] else order["displayFinancialStatus"],
        is_open=is_unsent
        or "in_transit" in map(_progress_of, parcels)
        or order["returnStatus"] != "NO_RETURN"
        or _is_cut_off(order),
        days=[datetime.fromisoformat(it).astimezone(zone).date() for it in times],
        codes=[it["number"] for parcel in parcels for it in parcel["trackingInfo"]],
        items=[(it["title"], it["variantTitle"] or "") for it in order["lineItems"]["nodes"]],
    )


def _progress_of(parcel: Json) -> str | None:
    """Without word from a carrier, nobody knows whether it has arrived."""
    if parcel["deliveredAt"] or parcel["displayStatus"] in ("DELIVERED", "PICKED_UP"):
        return "delivered"
    return None if parcel["displayStatus"] in _UNTRACKED else "in_transit"
