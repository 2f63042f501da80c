"""Queries. Every one that touches a customer's data takes that customer."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Connection, select

from catalog.shop.tables import ADDRESS, items, order_items, orders, payment_methods, payments
from contracts.accounts import PaymentMethod, Variant
from contracts.orders import Address, Item, Order, Payment


def orders_of(connection: Connection, customer: str | None, order_id: str | None = None) -> list[Order]:
    theirs = [
        orders.c.customer_id == customer,
        *([orders.c.order_id == order_id] if order_id is not None else []),
    ]
    lines = (
        select(order_items, items.c.product_id, items.c.name, items.c.options)
        .join(orders, orders.c.order_id == order_items.c.order_id)
        .outerjoin(items, items.c.item_id == order_items.c.item_id)
    )
    held = connection.execute(lines.where(*theirs).order_by(order_items.c.seq)).mappings().all()
    return [
        Order(
            order_id=row.order_id,
            status=row.status.lower(),
            tracking_id=row.tracking_id,
            placed_on=row.placed_on,
            delivered_on=row.delivered_on,
            address=Address(**{name: getattr(row, name) for name in ADDRESS}),
            items=tuple(Item(**_item(line)) for line in held if line.order_id == row.order_id),
        )
        for row in connection.execute(select(orders).where(*theirs).order_by(orders.c.order_id))
    ]


def payments_of(connection: Connection, customer: str | None, order_id: str | None = None) -> list[Payment]:
    theirs = [
        orders.c.customer_id == customer,
        *([orders.c.order_id == order_id] if order_id is not None else []),
    ]
    entries = select(*(payments.c[name] for name in Payment.model_fields))
    query = (
        entries.join(orders, orders.c.order_id == payments.c.order_id).where(*theirs).order_by(payments.c.seq)
    )
    return [Payment.model_validate(row) for row in connection.execute(query).mappings()]


def methods_of(connection: Connection, customer: str | None) -> list[PaymentMethod]:
    methods = select(*(payment_methods.c[name] for name in PaymentMethod.model_fields))
    query = methods.where(payment_methods.c.customer_id == customer).order_by(
        payment_methods.c.payment_method_id
    )
    return [PaymentMethod.model_validate(row) for row in connection.execute(query).mappings()]


def variants_of(connection: Connection, item_ids: Collection[str]) -> list[Variant]:
    products = select(items.c.product_id).where(items.c.item_id.in_(item_ids))
    rows = connection.execute(select(items).where(items.c.product_id.in_(products)).order_by(items.c.item_id))
    return [Variant(**_item(row), available=row.available) for row in rows.mappings()]


def _item(row: Mapping[Any, Any]) -> dict[str, Any]:
    pairs = (option.partition("=") for option in row["options"].split(";") if option.strip())
    fields = {name: row[name] for name in ("item_id", "product_id", "name", "price")}
    return {**fields, "options": {name.strip(): value.strip() for name, _, value in pairs}}
