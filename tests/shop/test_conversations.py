DEV, FAY, GUS = "dev@example.com", "fay@example.com", "gus@example.com"


def talk(desk, sender, first, *replies):
    outcomes = [desk.ask(first, sender)]
    for reply in replies:
        outcomes.append(desk.ask(reply, sender, in_reply_to=outcomes[-1].id))
    return outcomes


def test_short_answers_settle_the_order_and_then_the_item(shop):
    which_order, which_item, done = talk(
        shop, DEV, "I need to send something back.", "F1000401", "the second one"
    )

    assert "Which order" in which_order.reply
    assert "Which items" in which_item.reply
    assert (done.category, done.actions[0]["item_ids"]) == ("action_required", ["5500000012"])


def test_both_takes_every_order_that_was_offered(shop):
    _, done = talk(shop, FAY, "Please cancel my order.", "both")

    assert [action["order_id"] for action in done.actions] == ["#F1000602", "#F1000603"]


def test_an_order_can_be_picked_by_what_it_holds(shop):
    _, done = talk(shop, FAY, "Please cancel my order.", "The one with the tent")

    assert [action["order_id"] for action in done.actions] == ["#F1000603"]


def test_a_missing_address_is_asked_for_and_taken_from_the_reply(shop):
    asked, done = talk(
        shop, GUS, "I need to change the address on F1000703.", "9 Invented Way, Testburg, VT 05001"
    )

    assert asked.status == "asked"
    assert done.actions[0]["address"]["address1"] == "9 Invented Way"


def test_a_version_is_asked_for_and_taken_from_the_reply(shop):
    _, done = talk(shop, FAY, "I'd like to exchange the poles from F1000601.", "carbon with the cork grip")

    assert done.actions[0]["new_item_ids"] == ["5900000013"]


def test_an_answer_that_settles_nothing_goes_to_a_person(shop):
    _, done = talk(shop, FAY, "Please cancel my order.", "hmm, I am not sure")

    assert done.status == "needs_human"


def test_a_reply_cannot_point_at_somebody_elses_order(shop):
    _, done = talk(shop, FAY, "Please cancel my order.", "F1000101")

    assert (done.status, done.reply) == ("needs_human", None)


def test_an_afterthought_joins_the_return_that_is_waiting(shop):
    _, done = talk(shop, FAY, "Please return the daypack from F1000601.", "Also the socks.")

    assert done.actions[0]["item_ids"] == ["5800000011", "6000000011"]


def test_never_mind_withdraws_the_proposal(shop):
    proposed, _ = talk(shop, GUS, "Please cancel F1000703.", "Never mind, I'll keep it.")

    assert proposed.status == "needs_approval"
    assert shop.record(proposed.id).outcome.status == "resolved"


def test_the_open_request_is_stored_with_what_was_offered(shop):
    (asked,) = talk(shop, FAY, "Please cancel my order.")

    (request,) = shop.record(asked.id).attempt.reading.requests
    assert (request.procedure, request.missing["order"]) == ("cancel", ("#F1000602", "#F1000603"))


def test_a_correction_replaces_the_proposal_that_is_waiting(shop):
    first, second = talk(shop, FAY, "Please return the daypack from F1000601.", "Sorry, I meant the socks.")

    assert second.actions[0]["item_ids"] == ["6000000011"]
    assert shop.record(first.id).outcome.status == "resolved"


def test_someone_who_cannot_find_a_delivered_parcel_is_asked_once_and_then_believed(shop):
    asked, done = talk(
        shop, "jon@example.com", "My order never arrived.", "It is not there. A refund please."
    )

    assert (asked.status, "March 13" in asked.reply) == ("asked", True)
    assert (done.actions[0]["kind"], done.actions[0]["amount"]) == ("refund_items", "80.73")


def test_a_new_question_is_about_the_same_order(shop):
    _, done = talk(shop, FAY, "Where is order F1000604?", "And how much did I pay for it?")

    assert "#F1000604 you paid" in done.reply


def test_another_matter_on_the_same_order_leaves_the_waiting_proposal_alone(shop):
    first, second = talk(
        shop,
        FAY,
        "Please return the daypack from F1000601.",
        "Separately, the head torch is broken. Can you send a new one?",
    )

    assert second.actions[0]["item_ids"] == ["5400000011"]
    assert shop.record(first.id).outcome.status == "needs_approval"


def test_an_id_goes_to_the_request_whose_words_stand_near_it(shop):
    body = "Please return the daypack from F1000601. Separately, cancel F1000603, which I no longer need."

    done = {action["kind"]: action["order_id"] for action in shop.ask(body, FAY).actions}

    assert done == {"return_items": "#F1000601", "cancel_order": "#F1000603"}
