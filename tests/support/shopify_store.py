"""A stand-in's orders and products, and what each query and mutation does to them.

Written from Shopify's schema and documentation. Names in camel case are the schema's.
"""

import csv
import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from itertools import count

ZERO = Decimal(0)
_NUMBERS = count(7_000_001)


class UserError(Exception):
    pass


def gid(kind, number=None):
    return f"gid://shopify/{kind}/{number or next(_NUMBERS)}"


def cents(amount):
    return Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP)


def bag(amount):
    return {"shopMoney": {"amount": str(cents(amount))}}


def evening(day):
    """In New York, where the store is. In UTC it is already the next day."""
    return f"{date.fromisoformat(str(day)) + timedelta(1)}T02:00:00Z" if day else None


def connection(nodes, view=lambda node: node):
    def page(_, first, after=None, **__):
        start = int(after or 0)
        info = {"hasNextPage": start + first < len(nodes), "endCursor": str(start + first)}
        return {"nodes": [view(node) for node in nodes[start : start + first]], "pageInfo": info}

    return page


@dataclass
class Line:
    variant: dict | None
    price: Decimal
    quantity: int
    discount: Decimal = ZERO
    tax: Decimal = ZERO
    shipped: int = 0
    removed: int = 0
    refunded: int = 0
    """Of those that shipped."""
    requires_shipping: bool = True
    is_gift_card: bool = False
    id: str = field(default_factory=lambda: gid("LineItem"))

    @property
    def current(self):
        return self.quantity - self.removed - self.refunded

    @property
    def unfulfilled(self):
        return self.quantity - self.removed - self.shipped

    def worth(self, units):
        """The subtotal and the tax."""
        share = Decimal(units) / self.quantity
        return self.price * units - cents(self.discount * share), cents(self.tax * share)

    def quote(self, units):
        subtotal, tax = self.worth(units)
        return {"quantity": units, "subtotalSet": bag(subtotal), "totalTaxSet": bag(tax)}

    def view(self):
        return {
            "id": self.id,
            "title": self.variant["product"]["title"] if self.variant else "Custom item",
            "quantity": self.quantity,
            "currentQuantity": self.current,
            "unfulfilledQuantity": self.unfulfilled,
            "requiresShipping": self.requires_shipping,
            "isGiftCard": self.is_gift_card,
            "originalUnitPriceSet": bag(self.price),
            "discountAllocations": [{"allocatedAmountSet": bag(self.discount)}] * bool(self.discount),
            "taxLines": [{"priceSet": bag(self.tax)}] * bool(self.tax),
            "variant": self.variant,
            "product": self.variant and self.variant["product"],
        }


@dataclass
class Order:
    name: str
    customer: str
    placed: date
    address: dict
    lines: list
    shipping: Decimal = ZERO
    fulfillments: list = field(default_factory=list)
    transactions: list = field(default_factory=list)
    refunds: list = field(default_factory=list)
    returns: list = field(default_factory=list)
    tags: list = field(default_factory=list)
    metafield: str | None = None
    more: dict = field(default_factory=dict)
    """Fields of the schema, over those that are worked out."""
    id: str = field(default_factory=lambda: gid("Order"))

    @property
    def tax_rate(self):
        taxed = sum(line.price * line.quantity - line.discount for line in self.lines)
        return round(sum(line.tax for line in self.lines) / taxed * 400) / Decimal(400) if taxed else ZERO

    @property
    def digest(self):
        return self.metafield and hashlib.sha256(self.metafield.encode()).hexdigest()

    @property
    def updated_at(self):
        return max([evening(self.placed), *(it["createdAt"] for it in self.fulfillments)])

    def moved(self, kind):
        return [it for it in self.transactions if it["kind"] == kind and it["status"] != "FAILURE"]

    def price_of(self, lines, shipping=False):
        worths = [line.worth(units) for line, units in lines]
        is_included = self.more.get("taxesIncluded")
        return sum(subtotal + tax * (not is_included) for subtotal, tax in worths) + self.shipping * shipping

    def line(self, key):
        return next(line for line in self.lines if line.id == key)

    def ship(self, contents, day, **fields):
        for line, units in contents:
            line.shipped += units
        lines = [
            {"id": gid("FulfillmentLineItem"), "quantity": units, "lineItem": {"id": line.id}, "line": line}
            for line, units in contents
        ]
        usual = {"status": "SUCCESS", "displayStatus": "FULFILLED", "requiresShipping": True}
        made = {"id": gid("Fulfillment"), "createdAt": evening(day), "trackingInfo": [], "lines": lines}
        self.fulfillments.append(made | usual | {"fulfillmentLineItems": connection(lines)} | fields)

    def sent(self, key):
        return next(it for each in self.fulfillments for it in each["lines"] if it["id"] == key)

    def transact(self, kind, amount, day, status="SUCCESS", parent=None, **method):
        """As in Shopify, what follows a payment does not name the card again."""
        how = {name: parent[name] for name in ("gateway", "manualPaymentGateway")} if parent else {}
        made = {"id": gid("OrderTransaction"), "kind": kind, "status": status, "createdAt": evening(day)}
        money = {"amount": cents(amount), "amountSet": bag(amount), "parentTransaction": parent}
        self.transactions.append(made | money | {"manualPaymentGateway": False} | how | method)
        return self.transactions[-1]

    def refund(self, payments, day, status, **fields):
        left = {it["id"]: it for it in self.transactions if it["kind"] in ("SALE", "CAPTURE")}
        for parent, amount in payments:
            earlier = [it["amount"] for it in self.moved("REFUND") if it["parentTransaction"]["id"] == parent]
            if parent not in left or not 0 < Decimal(amount) <= left[parent]["amount"] - sum(earlier):
                raise UserError("Refund amount is greater than the net payment received.")
        made = [self.transact("REFUND", amount, day, status, left[parent]) for parent, amount in payments]
        record = {"id": gid("Refund"), "createdAt": evening(day), "transactions": connection(made)}
        self.refunds.append(record | fields)

    def open_return(self, lines, day, exchanges=(), fee=ZERO):
        earlier = [it for back in self.returns for it in back["lines"]]
        for sent, units, _ in lines:
            taken = sum(it["quantity"] for it in earlier if it["fulfillmentLineItem"] is sent)
            if units > min(sent["quantity"] - taken, sent["line"].current):
                raise UserError("Return line item has an invalid quantity.")
        made = [
            {"__typename": "ReturnLineItem", "id": gid("ReturnLineItem"), "fulfillmentLineItem": sent}
            | {"quantity": units, "processedQuantity": 0, "refundedQuantity": 0, "returnReasonNote": note}
            for sent, units, note in lines
        ]

        def exchanged(info, includeRemovedItems, **paging):
            kept = [it for it in exchanges if it.current or includeRemovedItems]
            return connection(kept, lambda it: {"id": it.id})(info, **paging)

        self.returns.append(
            {"id": gid("Return"), "name": f"{self.name}-R{len(self.returns) + 1}", "status": "OPEN"}
            | {"createdAt": evening(day), "fee": fee, "lines": made, "returnLineItems": connection(made)}
            | {"exchanges": exchanges, "exchangeLineItems": exchanged}
        )
        return self.returns[-1]

    def process(self, back, lines, day, is_refunded=True):
        for line, units in lines:
            line["processedQuantity"] += units
            line["refundedQuantity"] += units * is_refunded
            line["fulfillmentLineItem"]["line"].refunded += units
        if all(it["processedQuantity"] == it["quantity"] for it in back["lines"]):
            back |= {"status": "CLOSED", "closedAt": evening(day)}

    def suggested_refund(self, _, refundLineItems=(), refundShipping=False, suggestFullRefund=False, **__):
        lines = [(self.line(it["lineItemId"]), it["quantity"]) for it in refundLineItems or ()]
        if suggestFullRefund:
            lines = [(line, line.current) for line in self.lines if line.current]
        shelf = {"location": {"id": gid("Location", 1)}}
        return {
            "amountSet": bag(self.price_of(lines, refundShipping)),
            "refundLineItems": [line.quote(n) | shelf | {"lineItem": {"id": line.id}} for line, n in lines],
        }

    def view(self):
        paid, refunded = (sum(it["amount"] for it in self.moved(kind)) for kind in ("SALE", "REFUND"))
        financial = "PAID" if not refunded else "REFUNDED" if refunded == paid else "PARTIALLY_REFUNDED"
        progress = "PARTIALLY_FULFILLED" if any(line.unfulfilled for line in self.lines) else "FULFILLED"
        return {
            "id": self.id,
            "name": self.name,
            "tags": self.tags,
            "processedAt": evening(self.placed),
            "currencyCode": "USD",
            "presentmentCurrencyCode": "USD",
            "disputes": [],
            "taxesIncluded": False,
            "displayFinancialStatus": financial,
            "displayFulfillmentStatus": progress if self.fulfillments else "UNFULFILLED",
            "returnStatus": "IN_PROGRESS" if self.returns else "NO_RETURN",
            "metafield": self.metafield and {"value": self.metafield, "compareDigest": self.digest},
            "shippingAddress": self.address,
            "shippingLines": connection([{"discountedPriceSet": bag(self.shipping), "taxLines": []}]),
            "lineItems": connection(self.lines, Line.view),
            "suggestedRefund": self.suggested_refund,
            "fulfillments": self.fulfillments,
            "returns": connection(self.returns),
            "refunds": self.refunds,
            "transactions": self.transactions,
        } | self.more


def _address(given):
    """Whatever is left out is lost."""
    if given["countryCode"] == "US" and not re.fullmatch("[A-Z]{2}", given.get("provinceCode") or ""):
        raise UserError("Province is not valid.")
    return given | {"countryCodeV2": given["countryCode"], "country": "United States"}


class Store:
    """The root of the schema. Its records come from a folder laid out like sample/tables."""

    def __init__(self, tables, today):
        self.today, self.refund_status, self.job_polls, self.job_fails = today, "SUCCESS", 1, False
        self.scopes = {"read_customers", "read_products", "read_locations", "read_all_orders"}
        self.scopes |= {"write_orders", "write_returns", "write_order_edits"}
        self.shop = {"currencyCode": "USD", "ianaTimezone": "America/New_York"}
        self.variants, self.people, self.by_name, self._edits, self._jobs = {}, {}, {}, {}, {}
        _fill(self, tables)

    def _order(self, key):
        found = next((order for order in self.by_name.values() if order.id == key), None)
        return found if found and self._is_visible(found) else None

    def _is_visible(self, order):
        return "read_all_orders" in self.scopes or (self.today - order.placed).days <= 60

    def _return(self, key):
        return next((it, back) for it in self.by_name.values() for back in it.returns if back["id"] == key)

    def _new_line(self, order, variant, units, percent=0):
        price = Decimal(self.variants[variant]["price"])
        discount = cents(price * units * Decimal(str(percent)) / 100)
        tax = cents((price * units - discount) * order.tax_rate)
        return Line(self.variants[variant], price, units, discount, tax)

    # Queries

    def currentAppInstallation(self, _):
        return {"accessScopes": [{"handle": scope} for scope in self.scopes]}

    def customerByIdentifier(self, _, identifier):
        wanted = {"emailAddress": identifier["emailAddress"].lower()}
        return next((it for it in self.people.values() if it["defaultEmailAddress"] == wanted), None)

    def customer(self, _, id):
        orders = [order for order in self.by_name.values() if order.customer == id]
        visible = connection(list(filter(self._is_visible, orders)), Order.view)
        return self.people.get(id) and self.people[id] | {
            "numberOfOrders": str(len(orders)),
            "orders": visible,
        }

    def order(self, _, id):
        return (order := self._order(id)) and order.view()

    def orders(self, info, query, **paging):
        if span := re.fullmatch(r"updated_at:>='(\S+)' AND updated_at:<'(\S+)'", query):
            changed = [it for it in self.by_name.values() if span[1] <= it.updated_at < span[2]]
            return connection(changed, lambda it: it.view() | {"customer": self.people.get(it.customer)})(
                info, **paging
            )
        tag = re.fullmatch(r"tag:(\S+) AND updated_at:>=[\d-]{10}", query)[1]
        return connection([it for it in self.by_name.values() if tag in it.tags], Order.view)(info, **paging)

    def nodes(self, _, ids):
        return [self.variants.get(key) for key in ids]

    def products(self, info, first, query, **_):
        terms = re.fullmatch(r"status:active AND \((.*)\)", query)[1].split(" OR ")
        words = [re.fullmatch(r"title:(\w+\*?)", term)[1].replace("*", r"\w*") for term in terms]
        versions = defaultdict(list)
        for variant in self.variants.values():
            if re.search(rf"\b({'|'.join(words)})\b", variant["product"]["title"], re.IGNORECASE):
                versions[variant["product"]["id"]].append(variant)
        found = [its[0]["product"] | {"variants": connection(its)} for its in versions.values()]
        return connection([it for it in found if it["status"] == "ACTIVE"])(info, first)

    def productVariants(self, info, query, **paging):
        wanted = [gid("Product", it) for it in re.fullmatch(r"product_ids:([\w,]+)", query)[1].split(",")]
        return connection([it for it in self.variants.values() if it["product"]["id"] in wanted])(
            info, **paging
        )

    def job(self, _, id):
        self._jobs[id]["polls"] -= 1
        if self._jobs[id]["polls"] <= 0:
            self.finish_jobs()
        return {"id": id, "done": self._jobs[id]["polls"] <= 0}

    def finish_jobs(self):
        for job in self._jobs.values():
            if (order := job.pop("order", None)) and not self.job_fails:
                order.more |= {"cancelledAt": evening(self.today), "cancellation": {"staffNote": job["note"]}}
                for line in order.lines:
                    line.removed += line.unfulfilled

    def return_(self, _, id):
        order, back = self._return(id)

        def outcome(_, returnLineItems, **__):
            lines = {it["id"]: it["fulfillmentLineItem"]["line"] for it in back["lines"]}
            amount = order.price_of([(lines[it["id"]], it["quantity"]) for it in returnLineItems])
            fee = 0 if any(it["processedQuantity"] for it in back["lines"]) else back["fee"]
            return {"financialTransfer": {"__typename": "RefundReturnOutcome", "amount": bag(amount - fee)}}

        return back | {"suggestedFinancialOutcome": outcome}

    def _exchanges(self, order, wanted):
        percents = [it.get("appliedDiscount", {}).get("value", {}).get("percentage", 0) for it in wanted]
        return [
            self._new_line(order, it["variantId"], it["quantity"], percent)
            for it, percent in zip(wanted, percents, strict=True)
        ]

    def returnCalculate(self, _, input):
        order, olds = self._order(input["orderId"]), input["returnLineItems"]
        return {
            "returnLineItems": [
                order.sent(it["fulfillmentLineItemId"])["line"].quote(it["quantity"]) for it in olds
            ],
            "exchangeLineItems": [
                it.quote(it.quantity) for it in self._exchanges(order, input["exchangeLineItems"])
            ],
        }

    # Mutations

    def orderCancel(self, _, orderId, staffNote, refundMethod, **__):
        order = self._order(orderId)
        if order.more.get("cancelledAt") or order.fulfillments:
            raise UserError("Cannot cancel an order that has been cancelled or fulfilled.")
        assert refundMethod == {"originalPaymentMethodsRefund": False}, "the stand-in does not refund here"
        self._jobs[key := gid("Job")] = {"order": order, "note": staffNote, "polls": self.job_polls}
        return {"job": {"id": key, "done": False}}

    def refundCreate(self, _, input):
        order = self._order(input["orderId"])
        lines = [(order.line(it["lineItemId"]), it) for it in input.get("refundLineItems", ())]
        for line, it in lines:
            is_cancelled = it["restockType"] == "CANCEL"
            if it["quantity"] > (line.unfulfilled if is_cancelled else line.current):
                raise UserError("Quantity cannot refund more items than were purchased.")
            if is_cancelled and "locationId" not in it:
                raise UserError("You need to set a location to restock items.")
        payments = [(it["parentId"], it["amount"]) for it in input["transactions"]]
        order.refund(payments, self.today, self.refund_status, note=input["note"], input=input)
        for line, it in lines:
            unsent = min(line.unfulfilled, it["quantity"])
            line.removed, line.refunded = line.removed + unsent, line.refunded + it["quantity"] - unsent
        return {}

    def returnCreate(self, _, returnInput):
        order = self._order(returnInput["orderId"])
        lines = [
            (order.sent(it["fulfillmentLineItemId"]), it["quantity"], it["returnReasonNote"])
            for it in returnInput["returnLineItems"]
        ]
        fee = Decimal(returnInput.get("returnShippingFee", {}).get("amount", {}).get("amount", 0))
        order.open_return(
            lines, self.today, self._exchanges(order, returnInput.get("exchangeLineItems", ())), fee
        )
        return {}

    def returnProcess(self, _, input):
        order, back = self._return(input["returnId"])
        by_id = {it["id"]: it for it in back["lines"]}
        lines = [(by_id[it["id"]], it["quantity"]) for it in input["returnLineItems"]]
        if any(units > line["quantity"] - line["processedQuantity"] for line, units in lines):
            raise UserError("Quantity is more than can be processed.")
        wanted = input.get("financialTransfer", {}).get("issueRefund", {}).get("orderTransactions", ())
        payments = [(it["parentId"], it["transactionAmount"]["amount"]) for it in wanted]
        order.refund(payments, self.today, self.refund_status, **{"return": {"id": back["id"]}})
        order.process(back, lines, self.today)
        return {}

    def orderUpdate(self, _, input):
        self._order(input["id"]).address = _address(input["shippingAddress"])
        return {}

    def orderCreate(self, _, order, **__):
        lines = [
            Line(
                self.variants[it["variantId"]], Decimal(it["priceSet"]["shopMoney"]["amount"]), it["quantity"]
            )
            for it in order["lineItems"]
        ]
        if any(line.variant["inventoryQuantity"] < line.quantity for line in lines):
            raise UserError("Unable to reserve inventory.")
        name, buyer = f"#F{next(_NUMBERS)}", order["customer"]["toAssociate"]["id"]
        more = {"sourceIdentifier": order["sourceIdentifier"]}
        self.by_name[name] = Order(
            name, buyer, self.today, _address(order["shippingAddress"]), lines, more=more
        )
        return {}

    def tagsAdd(self, _, id, tags):
        self._order(id).tags += tags
        return {}

    def metafieldsSet(self, _, metafields):
        [wanted] = metafields
        if wanted["compareDigest"] != (order := self._order(wanted["ownerId"])).digest:
            raise UserError("The resource has been updated since it was loaded.")
        order.metafield = wanted["value"]
        return {}

    def orderEditBegin(self, _, id):
        order = self._order(id)
        self._edits[key := gid("CalculatedOrder")] = order, {line.id: replace(line) for line in order.lines}
        return self._staged(key)

    def orderEditSetQuantity(self, _, id, lineItemId, quantity, **__):
        line = self._edits[id][1][lineItemId]
        line.removed += line.unfulfilled - quantity
        return self._staged(id)

    def orderEditAddVariant(self, _, id, variantId, quantity, **__):
        order, lines = self._edits[id]
        line = self._new_line(order, variantId, quantity)
        lines[line.id] = line
        return self._staged(id) | {"calculatedLineItem": {"id": line.id}}

    def orderEditAddLineItemDiscount(self, _, id, lineItemId, discount):
        order, lines = self._edits[id]
        line = lines[lineItemId]
        lines[lineItemId] = self._new_line(order, line.variant["id"], line.quantity, discount["percentValue"])
        return self._staged(id)

    def orderEditCommit(self, _, id, **__):
        order, lines = self._edits.pop(id)
        order.lines = list(lines.values())
        return {}

    def _staged(self, key):
        order, lines = self._edits[key]
        total = order.price_of([(line, line.current) for line in lines.values()], shipping=True)
        views = [line.view() | {"editableQuantity": line.unfulfilled} for line in lines.values()]
        return {"calculatedOrder": {"id": key, "totalPriceSet": bag(total), "lineItems": connection(views)}}


setattr(Store, "return", Store.return_)


# From tables


def _fill(store, folder):
    def rows(table):
        return list(csv.DictReader((folder / f"{table}.csv").read_text("utf-8").splitlines()))

    def by(table, column):
        groups = defaultdict(list)
        for row in rows(table):
            groups[row[column]].append(row)
        return groups

    for row in rows("customers"):
        key, name = gid("Customer", row["customer_id"]), row.get("first_name") or row["name"].split()[0]
        store.people[key] = {
            "id": key,
            "firstName": name,
            "defaultEmailAddress": {"emailAddress": row["email"]},
        }
    for row in rows("items"):
        store.variants[gid("ProductVariant", row["item_id"])] = _variant(row)
    methods = {row["payment_method_id"]: _method(row) for row in rows("payment_methods")}
    lines, payments, parcels, returns = (
        by(it, "order_id") for it in ("order_items", "payments", "shipments", "returns")
    )
    packed = by("shipment_items", "shipment_id")
    for row in rows("orders"):
        name = row["order_id"]
        address = {part: row.get(part) or None for part in ("address1", "address2", "city", "zip")}
        address |= {
            "provinceCode": row["state"],
            "countryCode": "US",
            "lastName": "Doe",
            "phone": "+15555550100",
        }
        bought = [
            Line(
                store.variants[gid("ProductVariant", it["item_id"])],
                Decimal(it["price"]),
                int(it["quantity"] or 1),
                *(Decimal(it[part] or 0) for part in ("discount", "tax")),
            )
            for it in lines[name]
        ]
        placed, buyer = date.fromisoformat(row["placed_on"]), gid("Customer", row["customer_id"])
        order = store.by_name[name] = Order(
            name, buyer, placed, _address(address), bought, Decimal(row["shipping"] or 0)
        )
        _ship(order, row, parcels[name], packed)
        _settle(order, row, payments[name], returns[name], methods)


def _variant(row):
    stock = int({"true": 50, "false": 0}.get(row["available"], row["available"]))
    options = [option.strip().split("=") for option in row["options"].split(";") if option]
    return {
        "__typename": "ProductVariant",
        "id": gid("ProductVariant", row["item_id"]),
        "price": row["price"],
        "inventoryQuantity": stock,
        "availableForSale": stock > 0,
        "selectedOptions": [
            {"name": it[0], "value": it[1]} for it in options or [("Title", "Default Title")]
        ],
        "product": {
            "id": gid("Product", row["product_id"]),
            "title": row["name"],
            "description": row.get("description", ""),
            "tags": ["Final-Sale"] * (row["final_sale"].lower() == "true"),
            "status": "ACTIVE",
            "publishedAt": "2025-01-01T00:00:00Z",
            "tracksInventory": True,
        },
    }


def _method(row):
    if row["kind"] != "credit_card":
        return {"gateway": row["kind"]}
    card = {"company": row["brand"].title(), "number": f"•••• •••• •••• {row['last_four']}"}
    return {"gateway": "shopify_payments", "paymentDetails": card | {"__typename": "CardPaymentDetails"}}


def _ship(order, row, parcels, packed):
    def units(item_id, wanted):
        for line in order.lines:
            if line.variant["id"] == gid("ProductVariant", item_id) and (
                taken := min(wanted, line.unfulfilled)
            ):
                yield line, taken
                wanted -= taken

    if not parcels and row["status"] not in ("pending", "cancelled"):
        parcels = [{"shipment_id": "", "shipped_on": row["placed_on"], "status": ""} | row]
    for it in parcels:
        contents = [
            pair
            for each in packed[it["shipment_id"]]
            for pair in units(each["item_id"], int(each["quantity"]))
        ]
        order.ship(
            contents or [(line, line.quantity) for line in order.lines],
            it["shipped_on"],
            displayStatus={"delivered": "DELIVERED", "in_transit": "IN_TRANSIT"}.get(
                it["status"], "FULFILLED"
            ),
            deliveredAt=evening(it["delivered_on"]),
            estimatedDeliveryAt=evening(it.get("expected_on")),
            trackingInfo=[
                {"company": it.get("carrier"), "number": it["tracking_id"], "url": it.get("tracking_url")}
            ],
        )


def _settle(order, row, payments, returns, methods):
    back = None
    if returns:
        sent = {it["line"].variant["id"]: it for parcel in order.fulfillments for it in parcel["lines"]}
        lines = [(sent[gid("ProductVariant", it["item_id"])], int(it["quantity"]), "") for it in returns]
        back = order.open_return(lines, returns[0]["requested_on"])
        if day := returns[0]["received_on"]:
            order.process(back, [(it, it["quantity"]) for it in back["lines"]], day)
    for it in payments:
        status = {"pending": "PENDING", "failed": "FAILURE"}.get(it["status"], "SUCCESS")
        if it["kind"] == "payment":
            order.transact("SALE", it["amount"], it["paid_on"], status, **methods[it["payment_method_id"]])
            continue
        left, shares = Decimal(it["amount"]), []
        for sale in order.moved("SALE"):
            shares.append((sale["id"], share := min(left, sale["amount"])))
            left -= share
        order.refund(shares, it["paid_on"], status, **{"return": back and {"id": back["id"]}})
    if row["status"] == "cancelled":
        order.more["cancelledAt"] = evening(order.placed)
        for line in order.lines:
            line.removed = line.quantity
