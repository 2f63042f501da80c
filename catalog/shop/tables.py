"""The tables. Amounts are kept as text, so that they stay exact on SQLite."""

from sqlalchemy import Boolean, Column, Date, Integer, MetaData, Table, Text

metadata = MetaData()

ADDRESS = ("address1", "address2", "city", "state", "zip", "country")


def _texts(*names: str) -> list[Column[str]]:
    return [Column(name, Text) for name in names]


customers = Table(
    "customers", metadata, Column("customer_id", Text, primary_key=True), Column("email", Text, index=True)
)
items = Table(
    "items",
    metadata,
    Column("item_id", Text, primary_key=True),
    Column("product_id", Text, index=True),
    Column("available", Boolean),
    *_texts("name", "options", "price"),
)
orders = Table(
    "orders",
    metadata,
    Column("order_id", Text, primary_key=True),
    Column("customer_id", Text, index=True),
    Column("placed_on", Date),
    Column("delivered_on", Date),
    *_texts("status", "tracking_id", *ADDRESS),
)
order_items = Table(
    "order_items",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("order_id", Text, index=True),
    *_texts("item_id", "price"),
)
payment_methods = Table(
    "payment_methods",
    metadata,
    Column("payment_method_id", Text, primary_key=True),
    Column("customer_id", Text, index=True),
    *_texts("kind", "brand", "last_four", "balance"),
)
payments = Table(
    "payments",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("order_id", Text, index=True),
    Column("paid_on", Date),
    *_texts("kind", "amount", "payment_method_id"),
)
receipts = Table(
    "shortrein_receipts", metadata, Column("key", Text, primary_key=True), *_texts("order_id", "text")
)
