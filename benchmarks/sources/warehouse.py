"""The retail table and Northwind, served by mapping alone, against SQL written for each.

Usage: python -m benchmarks.sources.warehouse DATA

The files are loaded into SQLite and PostgreSQL with floats for prices, as such databases often have.
The reference queries work in whole numbers, so they are exact too.
"""

import csv
import gzip
import random
import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, create_engine, make_url, text

from shortrein import Found, Schema, Scope, Warehouse
from tests.support.postgres import Postgres

CUSTOMERS = 100
TYPES = dict.fromkeys(("OrderID", "ProductID", "CategoryID", "Quantity"), "INTEGER")
TYPES |= dict.fromkeys(("UnitPrice", "Discount"), "DOUBLE PRECISION")
TYPES |= dict.fromkeys(("OrderDate", "InvoiceDate"), "TIMESTAMP")
INDEXED = ("CustomerID", "OrderID")


@dataclass(frozen=True)
class DataSet:
    name: str
    files: list[str]
    source: str
    revenue: str
    decimals: int
    order: str
    group: str
    day: str
    since: str


RETAIL = DataSet(
    name="retail",
    files=["online_retail.csv.gz"],
    source="online_retail",
    revenue="Quantity * CAST(ROUND(UnitPrice * 1000) AS BIGINT)",
    decimals=3,
    order="InvoiceNo",
    group="Country",
    day="InvoiceDate",
    since="2011-06-01",
)
NORTHWIND = DataSet(
    name="northwind",
    files=[f"northwind/{table}.csv" for table in ("Orders", "OrderDetails", "Products", "Categories")],
    source="OrderDetails d JOIN Orders USING (OrderID) JOIN Products USING (ProductID) "
    "JOIN Categories USING (CategoryID)",
    revenue="CAST(ROUND(d.UnitPrice * 100) AS BIGINT) * Quantity * CAST(100 - ROUND(Discount * 100) AS INT)",
    decimals=4,
    order="OrderID",
    group="CategoryName",
    day="OrderDate",
    since="1997-06-01",
)


def load(connection: Connection, file: Path) -> None:
    table = file.name.partition(".")[0]
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as lines:
        header, *rows = csv.reader(lines)
    columns = ", ".join(f"{name} {TYPES.get(name, 'TEXT')}" for name in header)
    connection.exec_driver_sql(f"CREATE TABLE {table} ({columns})")
    cells = [tuple(cell or None for cell in row) for row in rows]
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"INSERT INTO {table} VALUES ({', '.join('?' * len(header))})", cells)
    else:
        with connection.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in cells:
                copy.write_row(row)
    for name in set(INDEXED) & set(header):
        connection.exec_driver_sql(f"CREATE INDEX {table}_{name} ON {table} ({name})")
    connection.exec_driver_sql(f"ANALYZE {table}")


def by_sql(connection: Connection, data: DataSet, customer: str | None, by: str, since: str) -> list[Any]:
    key = data.group if by == "group" else f"SUBSTR(CAST({data.day} AS TEXT), 1, 7)"
    where = f"{data.day} >= :since" + (" AND CustomerID = :customer" if customer else "")
    figures = f"SUM({data.revenue}), COUNT(DISTINCT {data.order})"
    query = f"SELECT {key}, {figures} FROM {data.source} WHERE {where} GROUP BY 1"
    rows = connection.execute(text(query), {"customer": customer, "since": since})
    return sorted((label, Decimal(revenue).scaleb(-data.decimals), orders) for label, revenue, orders in rows)


def by_mapping(warehouse: Warehouse, customer: str | None, by: str, since: str) -> list[Any]:
    totals = warehouse.totals(Scope(customer), ["revenue", "orders"], [by], {"since": since})
    assert isinstance(totals, Found), totals
    return [tuple(row.values()) for row in totals.value.rows]


def opened(data: DataSet, url: str, *, everyone: bool) -> Warehouse:
    declared = tomllib.loads(Path(__file__).with_name(f"{data.name}.toml").read_text())
    for table in declared["mapping"].values() if everyone else ():
        table.update(owner=None, public=True)
    return Warehouse(Schema(**declared, seconds=600), make_url(url), data.name)


def compare(data: DataSet, folder: Path, url: str) -> bool:
    engine = create_engine(url)
    with engine.begin() as connection:
        for file in data.files:
            load(connection, folder / file)
    scoped, whole = opened(data, url, everyone=False), opened(data, url, everyone=True)
    with engine.connect() as connection:
        known = sorted(
            filter(None, connection.scalars(text(f"SELECT DISTINCT CustomerID FROM {data.source}")))
        )
        customers = random.Random(0).sample(known, min(CUSTOMERS, len(known)))
        asked = [(who, *how) for who in customers for how in (("group", "1900-01-01"), ("month", data.since))]
        started = time.perf_counter()
        ours = [by_mapping(scoped, *question) for question in asked]
        between = time.perf_counter()
        theirs = [by_sql(connection, data, *question) for question in asked]
        ratio = (between - started) / (time.perf_counter() - between)
        ours.append(by_mapping(whole, None, "group", "1900-01-01"))
        theirs.append(by_sql(connection, data, None, "group", "1900-01-01"))
    engine.dispose()
    equal = sum(mine == other for mine, other in zip(ours, theirs, strict=True))
    revenue = sum(row[1] for row in ours[-1])
    print(f"{data.name} on {engine.name}: {equal} of {len(ours)} results equal; revenue {revenue}; ", end="")
    print(f"a customer's query takes {ratio:.1f} times the plain SQL's")
    return equal == len(ours)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        agreed = [
            compare(data, Path(sys.argv[1], "warehouse"), url)
            for data in (NORTHWIND, RETAIL)
            for url in (f"sqlite:///{scratch}/{data.name}.db", postgres.new_database())
        ]
    sys.exit(0 if all(agreed) else 1)
