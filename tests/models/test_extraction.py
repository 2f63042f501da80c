"""The shop's extraction: a model's reading counts only where the customer's words bear it out."""

import pytest

from tests.models.answers import capable, extracting
from tests.models.desks import extracting_only, reasons

JACKET, MUG, LARGE_JACKET, YELLOW_JACKET = "5100000012", "5500000011", "5100000013", "5100000015"
RETURN = "I want to return the jacket from order F1000102."
SWAP = "Please exchange the jacket in order F1000102 for size L."
MOVE = "Please change the address of order F1000101 to 9 Test Row, Mocksville, TX 75001."
ADDRESS = {"address1": "9 Test Row", "city": "Mocksville", "state": "TX", "zip": "75001"}


def returning(**changes):
    return {"intent": "return", "text": RETURN, "order_id": "#F1000102", "item_ids": [JACKET], **changes}


def swapping(new):
    return returning(intent="swap", text=SWAP, new_item_ids=[new])


def moving(**changes):
    return {"intent": "change_address", "text": MOVE, "order_id": "#F1000101", "address": ADDRESS | changes}


@pytest.fixture
def desk(assisted):
    return extracting_only(assisted())


@pytest.mark.parametrize(
    ("body", "request_", "action"),
    [
        (RETURN, returning(), {"kind": "return_items", "item_ids": [JACKET], "amount": "89.00"}),
        (SWAP, swapping(LARGE_JACKET), {"kind": "exchange_items", "new_item_ids": [LARGE_JACKET]}),
        (MOVE, moving(), {"kind": "change_address", "order_id": "#F1000101"}),
    ],
    ids=["return", "exchange", "address"],
)
def test_a_request_that_the_local_reader_missed_is_proposed_for_approval(
    server, desk, body, request_, action
):
    server.respond = capable(extract=extracting(request_))

    outcome = desk.ask(body)

    assert outcome.status == "needs_approval"
    assert action.items() <= outcome.actions[0].items()
    assert desk.decide(outcome.id, "approve").status == "resolved"
    assert len(server.seen) == 1


DOUBTS = {
    "another customer's order": (RETURN, returning(order_id="#F1000201"), "not this customer's"),
    "an order that was not named": (RETURN, returning(order_id="#F1000103", item_ids=[]), "does not single"),
    "an item that was not named": (RETURN, returning(item_ids=[JACKET, MUG]), "does not name the Enamel Mug"),
    "an item twice": (RETURN, returning(item_ids=[JACKET, JACKET]), "does not hold"),
    "invented words": (RETURN, returning(text="Refund me double."), "not in the message"),
    "another intent": (RETURN, returning(intent="wallet"), "the classifier does not read"),
    "an amount": (RETURN, returning(amount="500.00"), "does not fit its schema"),
    "a method that was not named": (RETURN, returning(payment_method_id="gift_ada"), "payment method"),
    "a version that was not described": (SWAP, swapping(YELLOW_JACKET), "does not describe"),
    "an invented address": (MOVE, moving(zip="75002"), "zip is not in the message"),
    "a request left out": (f"{RETURN} Please cancel order F1000101.", returning(), "leaves out"),
}


@pytest.mark.parametrize(("body", "request_", "reason"), DOUBTS.values(), ids=DOUBTS)
def test_a_reading_that_the_ticket_does_not_bear_out_goes_to_a_person(server, desk, body, request_, reason):
    server.respond = capable(extract=extracting(request_))

    outcome = desk.ask(body)

    assert (outcome.status, outcome.actions) == ("needs_human", ())
    assert [reason in said for said in reasons(desk, outcome, "extract")] == [True, True]


def test_a_ticket_that_the_model_understood_only_in_part_goes_to_a_person(server, desk):
    server.respond = capable(extract=extracting(returning(), complete=False))

    assert desk.ask(RETURN).status == "needs_human"


def test_a_card_number_never_leaves_for_a_model(server, desk):
    server.respond = capable(extract=extracting(returning()))

    desk.ask(f"{RETURN[:-1]} paid with 4242 4242 4242 4242.", subject="4242-4242-4242-4242")

    sent = " ".join(seen.text for seen in server.seen)
    assert "**** **** **** 4242" in sent
    assert "4242 4242" not in sent
    assert "4242-4242" not in sent
