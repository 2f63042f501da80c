"""Filling an empty shop database from a folder of tables."""

from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection, Table, exc, insert

from catalog.shop import tables
from shortrein import DeskError, read_records


class CustomerRow(BaseModel):
    customer_id: str
    email: str


class ItemRow(BaseModel):
    item_id: str
    product_id: str
    name: str
    options: str = ""
    price: Decimal
    available: bool


class OrderRow(BaseModel):
    order_id: str
    customer_id: str
    status: str
    tracking_id: str | None = None
    placed_on: date | None = None
    delivered_on: date | None = None
    address1: str = ""
    address2: str = ""
    city: str = ""
    state: str = ""
    zip: str = ""
    country: str = ""


class OrderItemRow(BaseModel):
    order_id: str
    item_id: str
    price: Decimal


class PaymentMethodRow(BaseModel):
    payment_method_id: str
    customer_id: str
    kind: str
    brand: str | None = None
    last_four: str | None = None
    balance: Decimal | None = None


class PaymentRow(BaseModel):
    order_id: str
    kind: Literal["payment", "refund"]
    amount: Decimal
    payment_method_id: str
    paid_on: date | None = None


ROWS: dict[Table, type[BaseModel]] = {
    tables.customers: CustomerRow,
    tables.items: ItemRow,
    tables.orders: OrderRow,
    tables.order_items: OrderItemRow,
    tables.payment_methods: PaymentMethodRow,
    tables.payments: PaymentRow,
}


def import_tables(connection: Connection, folder: Path) -> None:
    tables.metadata.create_all(connection)
    for table, model in ROWS.items():
        file = folder / f"{table.name}.csv"
        if not file.is_file():
            raise DeskError(
                f"The table {file.name} is missing. It needs the columns {', '.join(model.model_fields)}."
            )
        rows = [
            {name: str(cell) if isinstance(cell, Decimal) else cell for name, cell in row}
            for row in read_records(file, model)
        ]
        try:
            if rows:
                connection.execute(insert(table), rows)
        except exc.IntegrityError:
            raise DeskError(f"{file.name} has two rows with the same id.") from None
