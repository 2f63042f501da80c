"""A customer with many orders: few are read, and an old one is still found."""

from contextlib import ExitStack, closing
from datetime import date

import pytest

from catalog.shortlist import FEW
from shortrein.desk.config import Config
from shortrein.desk.scaffold import scaffold
from shortrein.runtime.service import Service
from tests.support.desks import Driver
from tests.support.shopify import Shopify
from tests.support.shopify_store import Store

SOCKS, TENT, HAMMOCK = "6000000011", "5700000011", "6100000011"
OLD = [f"#F2{n:06}" for n in range(100, 140)]
BOUGHT = {OLD[3]: TENT, **dict.fromkeys(OLD[5:8], HAMMOCK)}
UNSENT, RETURNING = OLD[1], OLD[2]


def add_old_orders(tables):
    def add(table, row):
        with (tables / f"{table}.csv").open("a") as file:
            print(row, file=file)

    for n, order in enumerate(OLD):
        day, item = date.fromordinal(date(2024, 1, 1).toordinal() + n), BOUGHT.get(order, SOCKS)
        state = f"pending,,{day}," if order == UNSENT else f"delivered,,{day},{day}"
        add("orders", f"{order},ada_example,{state},12 Sample Street,,Exampleton,OR,97000,USA,")
        add("order_items", f"{order},{item},10.00,,,")
        add("payments", f"{order},payment,10.00,card_ada,{day},")
        if order != UNSENT:
            add("shipments", f"S9{n},{order},USPS,9400777700{n:02},,delivered,{day},{day},{day}")
    add("returns", f"{RETURNING},{SOCKS},1,requested,2024-01-09,")


@pytest.fixture(scope="module", params=["sql", "shopify"])
def big(request, tmp_path_factory):
    scaffold(folder := tmp_path_factory.mktemp("many") / "desk")
    add_old_orders(folder / "tables")
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            if request.param == "shopify":
                server = stack.enter_context(Shopify(Store(folder / "tables", date(2026, 3, 16))))
                for name, value in server.environment.items():
                    patch.setenv(name, value)
            service = Service.open(Config.find(folder))
        stack.enter_context(closing(service.database))
        yield Driver(service)


def read_for(desk, outcome):
    sources = {it.source for it in desk.record(outcome.id).attempt.evidence}
    return {source.removeprefix("order ") for source in sources if source.startswith("order ")}


def test_recent_and_open_orders_are_read_and_most_others_are_not(big):
    outcome = big.ask("Please cancel my order, I ordered it by mistake.")

    read = read_for(big, outcome)
    assert read >= {"#F1000101", "#F1000102", "#F1000103", UNSENT, RETURNING, OLD[-1]}
    assert len(read) < FEW
    assert outcome.status == "asked"
    assert UNSENT in outcome.reply


@pytest.mark.parametrize(
    ("body", "order"),
    [
        ("Where is my order f 2000 110?", OLD[10]),
        ("Where is my order ending in 111?", OLD[11]),
        ("Where is my order? The tracking number is 940077770012.", OLD[12]),
        ("Where is my order with the dome tent?", OLD[3]),
    ],
)
def test_an_old_order_is_found_by_its_number_or_by_what_it_holds(big, body, order):
    outcome = big.ask(body)

    assert outcome.status == "answered"
    assert order in outcome.reply


def test_a_product_in_several_old_orders_leads_to_a_question_whose_answer_is_understood(big):
    question = big.ask("Where is my order with the hammock?")
    answer = big.ask("The first one.", in_reply_to=question.id)

    assert (question.status, answer.status) == ("asked", "answered")
    assert OLD[6] in answer.reply


def test_all_orders_are_counted(big):
    reply = big.ask("How many orders have I placed with you?").reply

    assert "43 orders" in reply
    assert "#F" not in reply
