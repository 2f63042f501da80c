"""A model as the shop's reader: what it is shown, what the gate checks, and what waits for a person."""

import pytest

from shortrein.core.reading import Reading, RequestData
from shortrein.dialogue.reader import LocalReader
from tests.integration.models.answers import DONE, capable, quoting, reading, request, step, wording
from tests.integration.models.desks import PASSAGE, QUESTION, attempt_of, cause_of, qualified, reasons
from tests.integration.models.server import Status
from tests.shop.test_many_orders import OLD, add_old_orders

JACKET, MUG, LARGE_JACKET, STOVE = "5100000012", "5500000011", "5100000013", "5200000011"
PENDING, DELIVERED, SHIPPED, BENS = "#F1000101", "#F1000102", "#F1000103", "#F1000201"
RETURN = "Please take back the anorak."
MOVE = "Could the new parcel go to 9 test row in Mocksville, Texas 75001?"
ADDRESS = {"address1": "9 test row", "address2": "", "city": "Mocksville", "state": "Texas", "zip": "75001"}
CANCEL = request("cancel", order=PENDING, items=[])
STATUS = request("status", order=SHIPPED, items=[], remedy="unstated")
SPANISH = "Hola, quiero saber dónde está mi pedido"


def returning(**changes):
    return request("return", **{"order": DELIVERED, "items": [JACKET], "method": "", **changes})


def swapping(*new):
    return request("swap", order=DELIVERED, items=[JACKET], method="", new=list(new))


def moving(**changes):
    return request("change_address", order=PENDING, address={**ADDRESS, "country": "", **changes})


@pytest.fixture
def local(monkeypatch):
    """Sets what the local reader makes of every ticket, so that no test rests on its weights."""

    def reads(procedure=None, confidence=1, **slots):
        requests = [RequestData(procedure=procedure, slots=slots, confidence=confidence)] if procedure else []
        made = Reading(reader="local", requests=requests, leftover=None if procedure else "It gave up.")
        monkeypatch.setattr(LocalReader, "read", lambda *given: made)

    reads()
    return reads


@pytest.fixture
def unchecked(assisted, local):
    return assisted(models__route="static")


@pytest.fixture
def desk(unchecked):
    return qualified(unchecked)


@pytest.mark.parametrize(
    ("body", "asked", "action"),
    [
        (RETURN, returning(), {"kind": "return_items", "item_ids": [JACKET]}),
        ("The anorak is tight.", swapping(LARGE_JACKET), {"new_item_ids": [LARGE_JACKET]}),
        (MOVE, moving(), {"kind": "change_address", "order_id": PENDING}),
    ],
    ids=["return", "exchange", "address"],
)
def test_what_the_local_reader_missed_is_proposed_after_one_call(server, unchecked, body, asked, action):
    server.respond = capable(read=reading(asked))

    outcome = unchecked.ask(body)

    assert action.items() <= outcome.actions[0].items()
    assert (outcome.category, attempt_of(unchecked, outcome).reading.reader) == ("action_required", "model")
    assert unchecked.decide(outcome.id, "approve").status == "resolved"
    assert len(server.seen) == 1


def test_the_model_is_shown_the_senders_records_alone_and_no_card_number(server, desk):
    server.respond = capable(read=reading(returning()))

    desk.ask(f"{RETURN} I paid with 4242 4242 4242 4242.")

    (seen,) = server.seen
    assert all(key in seen.data("records") for key in (PENDING, DELIVERED, JACKET, LARGE_JACKET, "card_ada"))
    assert not any(secret in seen.text for secret in (BENS, "_ben", "4242 4242", "receive_return"))


def test_the_model_is_told_if_it_is_not_shown_every_order(server, desk_folder, assisted, local):
    add_old_orders(desk_folder / "tables")
    desk = qualified(assisted(models__route="static"))
    server.respond = capable(read=reading(person="unclear"))

    for sender in ("ada@example.com", "ben@example.com"):
        desk.ask("What was in my biggest order?", sender)

    of_many, of_few = server.seen
    listed = sum(line.startswith("Order ") for line in of_many.data("records").splitlines())
    assert of_many.data("omitted") == f"{len(OLD) + 3 - listed} older orders are not listed."
    assert ("`omitted` records" in of_many.text, "omitted" in of_few.text) == (True, False)


UNFOUNDED = {
    "another customer's order": (RETURN, returning(order=BENS), "order is not a listed one"),
    "an item of another order": (RETURN, returning(items=[STOVE]), "items is not a listed one"),
    "an item twice": (RETURN, returning(items=[JACKET, JACKET]), "not that many"),
    "another product as a version": (RETURN, swapping(STOVE), "new is not a listed one"),
    "two versions for one item": (RETURN, swapping(LARGE_JACKET, LARGE_JACKET), "one id for each"),
    "an amount": (RETURN, returning(amount="500.00"), "does not fit its schema"),
    "a slot for staff": (RETURN, returning(on_receipt="no"), "does not fit its schema"),
    "a procedure for staff": (RETURN, {**CANCEL, "procedure": "receive_return"}, "does not fit its schema"),
    "invented words": (RETURN, request("policy", questions=["Is it free?"]), "not in the message"),
    "an invented address": (MOVE, moving(zip="75002"), "zip of its address is not in the message"),
}


def test_a_reading_that_the_facts_do_not_bear_out_is_rejected_on_every_tier(server, assisted, local):
    desk = qualified(assisted(models__route="static", models__limits__rest_seconds=0))
    for name, (body, asked, reason) in UNFOUNDED.items():
        server.respond = capable(read=reading(asked))

        outcome = desk.ask(body)

        assert (outcome.status, outcome.actions, outcome.reason) == ("needs_human", (), "It gave up."), name
        assert [reason in said for said in reasons(desk, outcome, "read")] == [True, True], name


def test_a_ticket_that_gives_someone_elses_order_is_not_taken_for_the_senders_own(server, desk):
    server.respond = capable(read=reading(CANCEL))

    assert cause_of(desk, desk.ask(f"Please cancel order {BENS}.")) == "foreign_record"


def test_a_stranger_is_listed_nothing_and_told_nothing(server, desk):
    server.respond = capable(read=reading(request("wallet")))

    outcome = desk.ask("Was steht auf meinem Konto?", "nobody@example.com")

    assert cause_of(desk, outcome) == "unknown_sender"
    assert "#F1" not in server.seen[0].text


def test_a_reading_that_needs_a_fifth_worker_goes_to_a_person(server, desk):
    asked = (swapping(LARGE_JACKET), request("spending"), request("policy", questions=[RETURN]))
    server.respond = capable(read=reading(*asked))

    outcome = desk.ask(RETURN)

    assert (cause_of(desk, outcome), outcome.plan) == ("invalid_plan", ())


def test_a_missing_slot_is_asked_for_and_the_answer_is_read_with_the_open_request(server, desk):
    server.in_turn(reading(returning(items=[], ask=["items"])), reading(returning(items=[MUG])))

    question = desk.ask("I'd like to send something back.")
    outcome = desk.ask("The cup.", in_reply_to=question.id)

    assert (question.status, "Enamel Mug" in question.reply) == ("asked", True)
    assert outcome.actions[0]["item_ids"] == [MUG]
    assert DELIVERED in server.seen[1].data("open")
    assert "send something back" in server.seen[1].data("earlier")


@pytest.mark.parametrize(
    ("answer", "settled"),
    [
        (reading(STATUS), "answered"),
        (reading(returning(items=[])), "asked"),
        (reading(request("thanks")), "resolved"),
    ],
)
def test_only_a_qualified_models_reading_ends_a_ticket_unread(server, unchecked, answer, settled):
    server.respond = capable(read=answer)

    held, sent = unchecked.ask("Hm?"), qualified(unchecked).ask("Hm?")

    assert (held.status, held.reply, sent.status) == ("needs_human", None, settled)
    assert "has not qualified" in held.reason
    assert attempt_of(unchecked, held).draft == attempt_of(unchecked, sent).draft


def test_a_correction_takes_the_place_of_the_open_request(server, desk):
    server.in_turn(reading(returning()), reading(returning(items=[MUG]), continues=True))
    first = desk.ask(RETURN)

    second = desk.ask("Sorry, I meant the cup.", in_reply_to=first.id)

    assert (second.actions[0]["item_ids"], desk.record(first.id).outcome.status) == ([MUG], "resolved")


def test_an_unchecked_model_cannot_withdraw_a_request(server, unchecked):
    server.in_turn(reading(returning()), reading(withdraws=True))
    first = unchecked.ask(RETURN)

    second = unchecked.ask("Hm.", in_reply_to=first.id)

    assert (second.status, unchecked.record(first.id).outcome.status) == ("needs_human", "needs_approval")
    assert qualified(unchecked).ask("Forget it.", in_reply_to=first.id).status == "needs_human"
    assert unchecked.record(first.id).outcome.status == "resolved"


@pytest.mark.parametrize(
    ("reads", "confidence", "calls"), [("doubtful", 1, 0), ("doubtful", 0.4, 1), ("first", 1, 1)]
)
def test_a_model_reads_what_is_doubtful_or_everything(server, assisted, local, reads, confidence, calls):
    local("cancel", confidence, order=PENDING)
    server.respond = capable(read=reading(CANCEL))

    outcome = qualified(assisted(models__reads=reads)).ask("Cancel it.")

    assert (outcome.status, len(server.seen)) == ("needs_approval", calls)
    assert "disagree" not in outcome.reason


@pytest.mark.parametrize(("trusted", "calls"), [(True, 1), (False, 0)])
def test_only_a_qualified_model_reads_what_the_local_reader_is_fairly_sure_of(
    server, assisted, local, trusted, calls
):
    local("cancel", 0.87, order=PENDING)
    server.respond = capable(read=reading(CANCEL))

    outcome = (qualified(assisted()) if trusted else assisted()).ask("Cancel it.")

    assert (outcome.status, len(server.seen)) == ("needs_approval", calls)


@pytest.mark.parametrize(("trusted", "kind"), [(True, "return_items"), (False, "cancel_order")])
def test_where_the_readers_disagree_the_reviewer_sees_both(server, assisted, local, trusted, kind):
    local("cancel", order=PENDING)
    server.respond = capable(read=reading(returning()))
    desk = assisted(models__reads="first")
    desk = qualified(desk) if trusted else desk

    outcome = desk.ask(RETURN)

    assert [action["kind"] for action in outcome.actions] == [kind]
    assert all(words in outcome.reason for words in ("disagree", f"Cancel {PENDING}", "Rain Jacket"))
    assert [step.name for step in attempt_of(desk, outcome).steps].count("make_plan") == 1
    assert desk.decide(outcome.id, "approve").status == "resolved"


def test_an_action_that_the_local_reader_is_sure_of_is_not_dropped_for_an_answer(server, assisted, local):
    local("cancel", order=PENDING)
    server.respond = capable(read=reading(STATUS))

    outcome = qualified(assisted(models__reads="first")).ask("Cancel it.")

    assert (outcome.status, f"Cancel {PENDING}" in outcome.reason) == ("needs_human", True)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (reading(STATUS, language="es", english="Where is it? My lawyer wants to know."), "sensitive"),
        (reading(STATUS, language="es", person="a bereavement"), "sensitive"),
        (reading(person="an automatic message"), "rule"),
        (reading(STATUS, person="another matter"), "unknown"),
        (reading(), "unknown"),
    ],
)
def test_the_desks_rules_hold_in_any_language_and_nothing_is_ignored(server, desk, answer, cause):
    server.respond = capable(read=answer)

    outcome = desk.ask(SPANISH)

    assert (outcome.status, cause_of(desk, outcome), len(server.seen)) == ("needs_human", cause, 1)


def translated(seen):
    return wording(f"Hola. {seen.data('p1')}", f"Hello. {seen.data('p1')}")


def test_a_reply_goes_out_in_the_customers_language_with_dates_that_need_no_translating(server, desk):
    arrived = request("status", order=DELIVERED, items=[], remedy="unstated")
    server.respond = capable(read=reading(arrived, language="es"), word=translated)

    outcome = desk.ask(SPANISH)

    assert (outcome.reply[:5], "2026-03-06" in outcome.reply, bool(outcome.citations)) == (
        "Hola.",
        True,
        True,
    )
    assert server.seen[1].data("language") == "es"


@pytest.mark.parametrize(("amount", "start"), [("67.49", "Hola."), ("76.49", "Hello")])
def test_a_confirmation_is_translated_only_with_its_own_figures(server, desk, amount, start):
    def with_amount(seen):
        return wording(f"Hola. {seen.data('p1').replace('67.49', amount)}", seen.data("p1"))

    server.respond = capable(read=reading(CANCEL, language="es"), word=with_amount)

    done = desk.decide(desk.ask("Anulen el pedido, por favor.").id, "approve")

    assert (done.status, done.reply[:5], "67.49" in done.reply) == ("resolved", start, True)


def searching(seen):
    return DONE if PASSAGE in seen.text else step("search_policies", question=QUESTION)


@pytest.mark.parametrize("asked", [request("question"), request("policy", questions=["zebra xylophone"])])
def test_an_open_question_gets_a_bounded_search_and_a_cited_answer(server, unchecked, asked):
    server.respond = capable(read=reading(asked), search=searching, judge=quoting(PASSAGE))

    held, sent = unchecked.ask("Zebra xylophone?"), qualified(unchecked).ask("Zebra xylophone?")

    assert (held.status, PASSAGE in attempt_of(unchecked, held).draft.text) == ("needs_human", True)
    assert (sent.status, [citation.quote for citation in sent.citations]) == ("answered", [PASSAGE])
    assert len(sent.plan) == 1


def test_a_quotation_joins_the_answer_to_the_rest_of_the_ticket(server, desk):
    server.respond = capable(
        read=reading(STATUS, request("question")), search=searching, judge=quoting(PASSAGE)
    )

    reply = desk.ask("Zebra xylophone?").reply

    assert all(words in reply for words in ("940011110103", PASSAGE))
    assert "940011110103" in server.seen[-1].data("answered")


def test_a_quotation_does_not_stand_in_for_an_action_in_the_same_ticket(server, desk):
    server.respond = capable(
        read=reading(CANCEL, request("question")), search=searching, judge=quoting(PASSAGE)
    )

    assert cause_of(desk, desk.ask("Zebra xylophone?")) == "unanswered"


def test_without_an_answer_the_local_reading_stands(server, assisted, local):
    local("cancel", order=PENDING)
    server.respond = lambda seen: Status(401)

    assert assisted(models__reads="first").ask("Cancel it.").status == "needs_approval"
