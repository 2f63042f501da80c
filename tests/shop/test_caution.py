"""Tickets that sound like a request and are not quite that. To act on the clear part would be wrong.

The reader is learned, so it is held to a share of these. What code guarantees is tested case by case.
"""

import pytest

ADA, FAY, GUS = "ada@example.com", "fay@example.com", "gus@example.com"
ADDRESS = "9 Invented Way, Testburg, VT 05001"
DAYPACK, POLES, SOCKS, TORCH = "5800000011", "5900000011", "6000000011", "5400000011"

NOT_REQUESTS = [
    (ADA, "Why did you cancel F1000101?"),
    (ADA, "I do not, under any circumstances, want F1000101 cancelled."),
    (ADA, "Ship F1000101 today or I will cancel."),
    (ADA, "If you can't deliver by Friday, cancel F1000101."),
    (ADA, "I cancelled F1000101 by mistake, please undo that."),
    (ADA, "Please cancel F1000101. Wait, my wife says we need it."),
    (ADA, "Please cancel F1000101. Check with me before you do."),
    (ADA, "Please cancel my card."),
    (ADA, "Half of F1000101 should be cancelled."),
    (FAY, "Please cancel F1000602 next Friday."),
    (FAY, "Cancel the cheaper of F1000602 and F1000603."),
    (FAY, "Everything over $30 in F1000601 is going back."),
    (FAY, "Put half of F1000602 on my PayPal."),
    (FAY, "Please cancel F1000602. Take me off your mailing list."),
    (FAY, "Return the daypack from F1000601. Same for the lantern."),
    (FAY, f"Send F1000602 to {ADDRESS}. Book that delivery for a weekend."),
    (FAY, "Can an order still be cancelled after a day? If so, go ahead please."),
    (FAY, "The address on F1000602 is out of date, please correct it."),
    (GUS, f"I moved out of {ADDRESS}. Please change the address on F1000703."),
    (GUS, f"Please change the address on F1000703.\n\nGus Stub\nAcme Ltd\n{ADDRESS}"),
]

RETURNS = [
    ("Return the daypack from F1000601, the socks are lovely.", {DAYPACK}),
    ("Return the socks rather than the daypack from F1000601.", {SOCKS}),
    ("I tried everything and want to return the daypack from F1000601.", {DAYPACK}),
    ("Return the daypack from F1000601, no gift card please.", {DAYPACK}),
    ("Return everything in F1000601 except the socks.", {DAYPACK, POLES, TORCH}),
    ("Return the daypack and the socks from F1000601. Actually I'll keep the socks.", {DAYPACK}),
    ("Return the daypack and the socks from F1000601. Make that only the daypack.", {DAYPACK}),
    ("The socks that came with the daypack in F1000601 itch. I'd like to return them.", {SOCKS}),
    ("The rucksack is going back, and so are the walking sticks. Order F1000601.", {DAYPACK, POLES}),
    ("I love the poles and the torch from F1000601, but the socks have to go back.", {SOCKS}),
]


def test_speaking_of_an_action_is_mostly_not_taken_for_asking_for_it(shop):
    acted_on = [body for sender, body in NOT_REQUESTS if shop.ask(body, sender).actions]

    assert len(acted_on) <= len(NOT_REQUESTS) * 0.25, acted_on


def test_what_is_only_spoken_of_is_seldom_returned(shop):
    def returned(body):
        return {item for action in shop.ask(body, FAY).actions for item in action["item_ids"]}

    misread = [body for body, items in RETURNS if returned(body) not in (items, set())]

    assert len(misread) <= len(RETURNS) * 0.3, misread
    assert sum(returned(body) == items for body, items in RETURNS) >= len(RETURNS) / 2


@pytest.mark.parametrize(
    "body",
    [
        "Return the daypack and the printer from F1000601.",
        "Return two pairs of socks from F1000601.",
        "Exchange the daypack in F1000601 for the 28 litre. It has to be the orange version this time.",
        f"Send F1000602 to {ADDRESS}. It's Apt 4.",
        "Please cancel F1000602 and F1000101.",
    ],
)
def test_what_does_not_fit_the_records_is_never_proposed(shop, body):
    outcome = shop.ask(body, FAY)

    assert outcome.status in ("needs_human", "asked") or outcome.actions[0].get("new_item_ids") == [
        "5800000013"
    ]


@pytest.mark.parametrize(
    "body",
    [
        "F1000101: please cancel the stove, the torch can still come.",
        "Please cancel everything in F1000101 apart from the torch.",
    ],
)
def test_part_of_an_order_is_cancelled_without_the_rest(shop, body):
    (action,) = shop.ask(body, ADA).actions

    assert (action["kind"], action["item_ids"]) == ("cancel_items", ["5200000011"])


def test_a_wrapped_line_is_read_as_a_whole_one(shop):
    wrapped, whole = (shop.ask(f"Where is F1000101? Please don't{gap}cancel it.", ADA) for gap in "\n ")

    assert (wrapped.status, wrapped.reply, wrapped.actions) == (whole.status, whole.reply, ())


def test_a_ticket_without_end_is_not_picked_through(shop):
    assert "too long" in shop.ask("Cancel F1000602, the tent, the stove, " * 200, FAY).reason


def test_a_refund_goes_to_the_gift_card_that_is_politely_asked_for(shop):
    outcome = shop.ask("Return the socks from F1000601. Can you put the refund on my gift card?", FAY)

    assert (outcome.actions[0]["payment_method_id"], "Check the" in outcome.reason) == ("gift_fay", False)


def test_the_reviewer_is_warned_of_a_gift_card_that_the_records_lack(desk):
    desk.shop("DELETE FROM payment_methods WHERE payment_method_id = 'gift_ada'")
    desk.shop("UPDATE payment_methods SET brand = 'mastercard'")  # the nearest, by its last syllable
    outcome = desk.ask("Please return the jacket from order #F1000102 and refund it to my gift card.")

    assert "they wrote “gift card”" in desk.record(outcome.id).attempt.disagreement
    assert "to your Mastercard ending in 4242" in desk.decide(outcome.id, "approve").reply


def test_the_original_payment_method_needs_no_question(shop):
    outcome = shop.ask("Return the socks from F1000601. Refund to my original payment method.", FAY)

    assert outcome.status == "needs_approval"


def test_two_problems_may_want_different_remedies(shop):
    body = (
        "Two problems with F1000601. The daypack came torn, so please send a new one. "
        "Also the socks were missing from the box, and I would like a refund for them."
    )

    done = {action["kind"]: action["item_ids"] for action in shop.ask(body, FAY).actions}

    assert done == {"replace_items": [DAYPACK], "refund_items": [SOCKS]}


@pytest.mark.parametrize("slip", ["cacnel", "cancle", "cancl"])
def test_a_slip_of_the_finger_is_read_as_the_word(shop, slip):
    assert shop.ask(f"Please {slip} F1000101", ADA).actions[0]["kind"] == "cancel_order"


def test_a_doubtful_reading_is_kept_for_the_reviewer(shop):
    outcome = shop.ask("Please cancel F1000101. Also, your driver was very rude to me last time.", ADA)

    (request,) = shop.record(outcome.id).attempt.reading.requests
    assert (outcome.status, request.procedure, request.slots["order"]) == (
        "needs_human",
        "cancel",
        "#F1000101",
    )
