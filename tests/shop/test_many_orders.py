"""A customer with many orders: few are read, and an old one is still found."""

from contextlib import ExitStack, closing
from datetime import date

import anyio
import pytest

from catalog.shortlist import FEW, Outline, shortlist
from contracts.terms import Terms
from shortrein.core.reading import RequestData
from shortrein.core.review import Start
from shortrein.desk.config import Config
from shortrein.desk.scaffold import scaffold
from shortrein.runtime.service import Service
from shortrein.runtime.workbench import Workbench, start
from shortrein.store.keys import Caller
from tests.support.desks import Driver
from tests.support.shopify import Shopify
from tests.support.shopify_store import Store

SOCKS, TENT, HAMMOCK = "6000000011", "5700000011", "6100000011"
OLD = [f"#F2{n:06}" for n in range(100, 140)]
BOUGHT = {OLD[3]: TENT, **dict.fromkeys(OLD[5:8], HAMMOCK)}
UNSENT, RETURNING, LONG = OLD[1], OLD[2], OLD[15]
LONG_AGO = [f"#F3{n:06}" for n in range(100, 125)]
CANCELLED = LONG_AGO[5], LONG_AGO[-3]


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
    for item in ("511", "512", "513", "514", "515", "521", "522", "531", "532", "533", "591"):
        add("order_items", f"{LONG},{item[:2]}0000001{item[2]},0.00,,,")

    add("customers", "old_friend,Old Friend,old@example.com,1 Sample Street,,Exampleton,OR,97000,USA")
    for n, order in enumerate(LONG_AGO, 1):
        day = date(2024, 3, n)
        state = f"cancelled,,{day}," if order in CANCELLED else f"delivered,,{day},{day}"
        add("orders", f"{order},old_friend,{state},1 Sample Street,,Exampleton,OR,97000,USA,")
        add("order_items", f"{order},{SOCKS},10.00,,,")
        for kind in ("payment", "refund")[: 1 + (order in CANCELLED)]:
            add("payments", f"{order},{kind},10.00,card_ada,{day},")
        if order not in CANCELLED:
            add("shipments", f"S8{n},{order},USPS,9400888800{n:02},,delivered,{day},{day},{day}")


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
        ("Where is my order with the trekking poles?", LONG),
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


def test_without_a_recent_order_the_latest_refund_does_not_pass_for_the_only_one(big):
    outcome = big.ask("Where is my refund?", "old@example.com")

    assert outcome.status == "asked"
    assert all(order in outcome.reply for order in CANCELLED)


def test_an_old_order_that_a_reviewer_gives_stays_in_the_form_and_in_the_conversation(big):
    ticket = big.ask("I want to speak to a person.").id
    slots = {"order": OLD[20]}
    wanted = Start(requests=(RequestData(procedure="contents", slots=slots),))

    form = anyio.run(anyio.run(Workbench.open, big.service, ticket).form, "contents", slots)
    anyio.run(start, big.service, ticket, wanted, Caller("tester", "admin"))
    follow_up = big.ask("And where is it?", in_reply_to=ticket)

    assert form.request.slots == slots
    assert OLD[20] in read_for(big, follow_up)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Dome Tent", "Not a wool jumper. The tent."),
        ("Smart TV", "the tv"),
        ("Skateboard", "the board"),
        ("Flask", "the thermosflask"),
    ],
)
def test_whatever_the_reader_could_take_for_a_product_brings_its_order(name, text):
    names = [name, *(f"Wool Jumper {n}" for n in range(20)), *["Bag for the Beach"] * 20]
    orders = [
        Outline(f"#{n}", "", False, [date(1970 + n, 1, 1)], [], [(it, "")]) for n, it in enumerate(names)
    ]

    assert "#0" in shortlist(orders, text, Terms())


def test_all_orders_are_counted(big):
    reply = big.ask("How many orders have I placed with you?").reply

    assert "43 orders" in reply
    assert "#F" not in reply


def test_the_first_order_is_always_read():
    orders = [Outline(f"#{n}", "", False, [date(2020, 1, n)], [], []) for n in range(1, FEW + 2)]

    assert "#1" in shortlist(orders, "What was in my first order?", Terms())
