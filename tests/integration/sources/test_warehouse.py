"""Measures, dimensions, filters and relations over any tables."""

import tomllib
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import event, exc, make_url, text

from shortrein import DeskError, Done, Failed, Found, Refused, Schema, Scope, Warehouse, Writer

MAPPING = """
[mapping.sales]
key = "number"
owner = "client"
columns = { number = {}, client = {}, state = {}, arrived.type = "date" }

[mapping.lines]
table = "sale_lines"
owner = "sale"
links = { sale = "sales.number", sku = "articles.sku" }
columns.sale = {}
columns.sku = {}
columns.units.type = "number"
columns.price = { column = "cents", type = "number", decimals = 2 }

[mapping.articles]
key = "sku"
public = true
columns = { sku = {}, family = {} }

[mapping.postings]
owner = "sale"
links.sale = "sales.number"
columns = { sale = {}, direction = {}, sum.type = "number" }

[measures]
sales = { of = "sales" }
net = { of = "lines", sum = "price * units * (1 - 0.1)" }
articles = { of = "lines", distinct = "sku" }
paid = { of = "postings", sum = "sum", where.direction = "IN" }

[dimensions]
family = "articles.family"
sale = "sales.number"
month = { field = "sales.arrived", by = "month" }

[filters]
state = "sales.state"
sale = "sales.number"
until = { field = "sales.arrived", test = "<=" }
over = { field = "lines.price", test = ">" }

[relations]
holds = { from = "sales.number", to = "lines.sale" }
is = { from = "lines.sku", to = "articles.sku" }
sold_in = { from = "articles.sku", to = "lines.sku" }
of = { from = "lines.sale", to = "sales.number" }
"""
ADA = Scope("1")


def warehouse(shop, mapping=MAPPING, **limits):
    return Warehouse(Schema(**tomllib.loads(mapping), **limits), make_url(shop.url), "sales")


def rows(result):
    return [tuple(row.values()) for row in result.value.rows]


def test_a_truth_is_grouped_and_filtered_by_its_meaning(own_shop):
    mapping = """
    mapping.articles = { public = true, columns = { sku = {}, stock.type = "truth" } }
    measures.articles = { of = "articles" }
    measures.stocked = { of = "articles", where.stock = true }
    dimensions.stock = "articles.stock"
    filters.stock = "articles.stock"
    """
    articles = warehouse(own_shop, mapping)
    assert rows(articles.totals(ADA, ["articles", "stocked"], by=["stock"])) == [(False, 1, 0), (True, 2, 2)]
    assert rows(articles.totals(ADA, ["articles"], filters={"stock": True})) == [(2,)]


def test_totals_are_exact_and_no_join_counts_a_row_twice(own_shop):
    sales = warehouse(own_shop)
    assert rows(sales.totals(ADA, ["sales", "net", "articles", "paid"])) == [
        (3, Decimal("67.752"), 3, Decimal("70.28"))
    ]
    assert rows(sales.totals(ADA, ["net"], ["family"])) == [
        (None, Decimal("4.5")),
        ("CAP", Decimal("35.982")),
        ("MUG", Decimal("27.27")),
    ]
    assert rows(sales.totals(ADA, ["paid", "sales"], ["month"])) == [
        (None, Decimal("30.3"), 2),
        ("2026-03", Decimal("39.98"), 1),
    ]
    assert rows(sales.totals(Scope("404"), ["paid", "sales"])) == [(0, 0)]


def test_filters_narrow_a_total_and_cannot_widen_its_scope(own_shop):
    sales = warehouse(own_shop)

    def count(**filters):
        return rows(sales.totals(ADA, ["articles"], filters=filters))[0][0]

    assert count(state=["NEW", "DONE"]) == 2
    assert (count(until=date(2026, 3, 10)), count(until="2026-03-09")) == (1, 0)
    assert (count(over="10.10"), count(over=Decimal("10.09"))) == (1, 2)
    assert count(sale="20001") == count(state="' OR ''='") == 0
    assert sales.totals(ADA, ["net"], filters={"until": "soon"}).fault == "malformed"
    assert sales.totals(ADA, ["sum(1)"]).fault == "malformed"
    assert sales.totals(Scope(None), ["net"]).fault == "forbidden"

    @given(
        st.dictionaries(st.sampled_from(["state", "sale"]), st.lists(st.text() | st.integers(), max_size=3))
    )
    def only_their_own_sales_are_counted(filters):
        found = rows(sales.totals(ADA, ["paid"], ["sale"], filters))
        assert {sale for sale, _ in found} <= {"10248", "10249"}

    only_their_own_sales_are_counted()


def test_a_sum_of_floats_equals_the_sum_of_what_was_written(sqlite_shop):
    sales = warehouse(sqlite_shop)

    @given(st.lists(st.decimals(-(10**9), 10**9, places=3), min_size=1, max_size=20))
    def holds(amounts):
        values = ", ".join(f"(10248, 'IN', {amount})" for amount in amounts)
        sqlite_shop.sql(
            "DELETE FROM postings", f"INSERT INTO postings (sale, direction, sum) VALUES {values}"
        )
        assert rows(sales.totals(ADA, ["paid"])) == [(sum(amounts),)]

    holds()


def test_a_result_with_too_many_groups_says_that_it_is_cut_off(own_shop):
    totals = warehouse(own_shop, max_rows=2).totals(ADA, ["sales", "net"], ["sale"]).value
    assert totals.cut_off
    assert [row["sale"] for row in totals.rows] == ["10248", "10249"]
    assert not warehouse(own_shop, max_rows=3).totals(ADA, ["sales"], ["sale"]).value.cut_off


def test_a_walk_through_a_public_table_comes_back_to_their_own_rows_alone(own_shop):
    reached = warehouse(own_shop).walk(ADA, "articles", {"sku": ["CAP-1"]}, ["sold_in", "of"]).value
    assert [sale["number"] for sale in reached.rows["of"]] == ["10249"]


def test_a_walk_is_bounded_in_depth_and_size(sqlite_shop):
    assert (
        "max_depth"
        in warehouse(sqlite_shop).walk(ADA, "sales", follow=["holds", "is", "sold_in", "of"]).reason
    )
    assert warehouse(sqlite_shop, max_rows=6).walk(ADA, "sales", follow=["holds"]).fault == "cut_off"
    assert warehouse(sqlite_shop, max_rows=2).walk(ADA, "sales").fault == "cut_off"
    assert isinstance(warehouse(sqlite_shop, max_rows=7).walk(ADA, "sales", follow=["holds"]), Found)


def test_skimming_gives_typed_fields_of_their_own_rows_alone(own_shop):
    books = warehouse(own_shop)
    whole = books.walk(ADA, "lines").value.rows["lines"]

    skimmed = books.skim(ADA, "lines", ["sale", "price"]).value

    assert sorted(skimmed) == sorted((row["sale"], row["price"]) for row in whole)
    assert books.skim(Scope(None), "lines", ["sale"]).fault == "forbidden"
    assert books.skim(ADA, "lines", ["cents"]).fault == "malformed"
    assert books.skim(ADA, "lines", ["sale"], {"sku": []}) == Found([])


def test_an_address_matches_in_any_case_and_in_no_other_spelling(own_shop):
    mapping = "mapping.clients = { owner = 'no', columns = { no = {}, email = 'E-mail' } }"
    clients = warehouse(own_shop, mapping)
    assert clients.identify("clients.email", "ADA@example.com") == Found("1")
    for lookalike in ("adä@example.com", "ada@exämple.com", "ada@example.com\u200b"):
        assert clients.identify("clients.email", lookalike).kind == "nothing"


def test_one_row_is_deleted_with_or_without_a_primary_key(own_shop):
    def delete(changes):
        changes.delete("lines", {"sku": ["MUG-R"]})
        changes.delete("postings", {"sale": ["10249"]})
        return "done"

    assert Writer(warehouse(own_shop)).once("1", "key", delete) == Done()
    assert own_shop.sql("SELECT (SELECT count(*) FROM sale_lines), count(*) FROM postings") == [(5, 10)]


@pytest.mark.parametrize(("at", "kind"), [("before_cursor_execute", Refused), ("commit", Failed)])
def test_a_lost_connection_leaves_doubt_only_at_the_commit(postgres_shop, postgres, at, kind):
    def cut(*_):
        postgres.execute(f"SELECT pg_terminate_backend({backends.pop()}, 5000)")

    def change(changes):
        backends.append(changes._connection.scalar(text("SELECT pg_backend_pid()")))
        event.listen(changes._connection, at, cut, once=True)
        return "done"

    backends = []
    assert isinstance(Writer(warehouse(postgres_shop)).once("1", "key", change), kind)


def test_a_column_without_a_type_still_finds_its_owner(sqlite_shop):
    sqlite_shop.sql("CREATE TABLE notes (who)", "INSERT INTO notes VALUES (1), ('1'), ('01'), (2)")
    notes = warehouse(sqlite_shop, "mapping.notes = { owner = 'who', columns.who = {} }")
    assert notes.walk(ADA, "notes").value.rows["notes"] == [{"who": "1"}] * 2


def test_the_connection_cannot_write(own_shop):
    with (
        pytest.raises(exc.DBAPIError, match=r"(?i)read.?only"),
        warehouse(own_shop)._engine.begin() as connection,
    ):
        connection.execute(text("DELETE FROM sales"))


def test_a_slow_query_times_out(own_shop):
    endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n FROM r"
    own_shop.sql(f"CREATE VIEW endless AS {endless}")
    mapping = "mapping.endless = { public = true, key = 'n', columns.n = {} }\nmeasures.rows.of = 'endless'"
    assert warehouse(own_shop, mapping, seconds=0.3).totals(ADA, ["rows"]).fault == "timeout"


def test_postgresql_keeps_the_cents_of_its_own_types(postgres_shop):
    owner = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    postgres_shop.sql(
        "CREATE SCHEMA crm",
        "CREATE TABLE crm.fees (who UUID, short REAL, cash MONEY)",
        f"INSERT INTO crm.fees VALUES ('{owner}', 12345.67, '1000.01')",
    )
    mapping = """
    mapping.fees.table = "crm.fees"
    mapping.fees.owner = "who"
    mapping.fees.columns = { who = {}, short = {}, cash.type = "number" }
    measures.both = { of = "fees", sum = "short + cash" }
    """
    fees = warehouse(postgres_shop, mapping)
    assert rows(fees.totals(Scope(owner), ["both"])) == [(Decimal("13345.68"),)]
    assert fees.walk(Scope(owner), "fees").value.rows["fees"][0]["cash"] == Decimal("1000.01")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("price * units", "price * unit", r"sales.measures.net.sum.*Did you mean units\?"),
        ("price * units", "abs(price)", "fields, numbers"),
        ('"articles.family"', '"article.family"', "sales.dimensions.family: there is no mapped table"),
        ('owner = "sale"\nlinks = ', 'owner = "sku"\nlinks = ', "never to a customer"),
        ('sku = "articles.sku" }', 'sku = "articles.family" }', "must be the key of articles"),
    ],
)
def test_a_mapping_that_refers_to_nothing_is_refused(sqlite_shop, old, new, message):
    with pytest.raises(DeskError, match=message):
        warehouse(sqlite_shop, MAPPING.replace(old, new))


def test_a_table_must_say_whose_its_rows_are():
    with pytest.raises(ValueError, match="whose its rows are"):
        Schema(**tomllib.loads(MAPPING.replace("public = true", "")))
