import time

import anyio
import pytest

from shortrein import Status
from shortrein.core.rates import Rate
from shortrein.core.review import Check
from shortrein.core.ticket import Origin
from shortrein.runtime import actions as runtime_actions
from shortrein.runtime.controls import check_outcome
from shortrein.runtime.maintenance import upkeep
from shortrein.runtime.outbox import reopen
from shortrein.runtime.rulings import dossier
from shortrein.store import corrections, listing, outbox, reviews, statistics, switches
from tests.support.cases import (
    RETURN,
    STATUS,
    UNKNOWN,
    asking,
    read,
    refunds,
    review_of,
    sql,
    with_settings,
    write,
)

both = pytest.mark.usefixtures("either_database")

BY_MAIL = Origin(source="test", channel="mail")
POLICY = "Do I have to pay for return postage?"


def test_a_drafts_only_category_waits_for_a_person_and_the_others_send(desk):
    sent = desk.ask(STATUS)
    desk = with_settings(desk, drafts_only=["order_status", "action_required"])

    held, question = desk.ask(STATUS), asking(desk).ask(RETURN)

    assert (held.status, held.reply, desk.ask(POLICY).status) == (Status.NEEDS_HUMAN, None, Status.ANSWERED)
    approved = desk.decide(held.id, "approve")
    assert (approved.status, approved.reply, approved.citations) == (sent.status, sent.reply, sent.citations)
    assert desk.decide(question.id, "approve").status is Status.ASKED
    desk.decide(desk.ask(STATUS).id, "reply", text="In other words.")
    assert read(desk, statistics.drafts_unchanged, 0)["order_status"] == Rate(count=1, total=2)


def test_a_misspelt_drafts_only_category_stops_the_desk_from_loading(desk_folder, cli, monkeypatch):
    monkeypatch.setenv("SHORTREIN_REVIEW__DRAFTS_ONLY", '["order_stats"]')

    ran = cli("review", "close", "r_none", "--desk", desk_folder)

    assert (ran.status, "order_stats is not one of" in ran.err) == (2, True)


@both
def test_a_pause_holds_actions_and_replies_until_it_ends(desk):
    proposal = desk.ask(RETURN)
    desk.ask(STATUS, origin=Origin(source="test", channel="mail"))
    write(desk, switches.pause, "lead")
    assert read(desk, outbox.due, ["mail"]) == []

    assert desk.decide(proposal.id, "approve").status is Status.ACTING
    assert (desk.ask(STATUS).reply, refunds(desk)) == (None, [])

    write(desk, switches.resume, "lead")
    assert desk.ask(STATUS).status is Status.ANSWERED
    assert (refunds(desk), read(desk, outbox.due, ["mail"])) == (["89.00"], ["mail"])


def test_a_pause_during_the_recheck_still_wins(desk, monkeypatch):
    recheck = runtime_actions.objection_to

    async def interrupted(*arguments):
        write(desk, switches.pause, "lead")
        return await recheck(*arguments)

    monkeypatch.setattr(runtime_actions, "objection_to", interrupted)

    assert (desk.decide(desk.ask(RETURN).id, "approve").status, refunds(desk)) == (Status.ACTING, [])


def test_a_reviewer_may_make_the_desk_more_careful_and_only_an_admin_less(desk, api):
    reviewer, admin = desk.key("reviewer"), desk.key("admin")

    def turn(key, **wanted):
        return api.patch("/v1/switches", json=wanted, headers=key)

    assert turn(reviewer, paused=True, drafts_only={"order_status": True}).json()["paused_by"] == "reviewer"
    assert turn(reviewer, paused=False).status_code == 403
    assert turn(admin, drafts_only={"nonsense": True}).status_code == 422
    assert turn(admin, paused=False).json()["drafts_only"]["order_status"]
    ticket = api.post("/v1/tickets", json={"from": "ada@example.com", "body": STATUS}, headers=admin).json()
    assert api.get(f"/v1/tickets/{ticket['id']}?wait=50", headers=admin).json()["status"] == "needs_human"


@both
def test_spot_checks_corrections_and_refunds_feed_the_dashboard(desk, request):
    sampled = with_settings(desk, spot_check_rate=1)
    right, wrong, unchecked = (sampled.ask(STATUS) for _ in range(3))
    undrawn = with_settings(desk, spot_check_rate=0).ask(STATUS)
    sampled.decide(sampled.ask(RETURN).id, "approve")
    sampled.decide(sampled.ask(UNKNOWN).id, "close", intent="policy")
    api, key = request.getfixturevalue("api"), desk.key("reviewer")

    def check(ticket, **said):
        return api.post(f"/v1/tickets/{ticket.id}/spot-check", json=said, headers=key).status_code

    assert [check(right, verdict="right"), check(wrong, verdict="wrong", intent="return")] == [204, 204]
    assert [check(right, verdict="wrong"), check(undrawn, verdict="right")] == [409, 404]
    waiting = api.get("/v1/tickets?spot_check=true", headers=key).json()["items"]
    assert [ticket["id"] for ticket in waiting] == [unchecked.id]
    assert review_of(desk, wrong.id).cause == "spot_check"

    board = api.get("/v1/dashboard", headers=key).json()
    assert (board["spot_check_errors"]["count"], board["spot_check_errors"]["total"]) == (1, 2)
    assert board["spot_check_errors"]["interval"] == pytest.approx([0.0126, 0.9874], abs=1e-4)
    assert (board["automation"]["count"], board["automation"]["total"]) == (3, 6)
    assert board["confusion"] == {"action_required": {"order_status": 1}, "policy_question": {"unknown": 1}}
    assert board["refunds"] == [{"amount": "89.00", "currency": "USD"}]
    assert (board["unknown"]["this_week"]["count"], board["backlog_ages"]["under 1 hour"]) == (1, 1)


def test_the_dashboard_lists_the_questions_that_the_policies_do_not_answer(desk, request):
    ticket = desk.ask(UNKNOWN)
    desk.decide(ticket.id, "reroute", intent="policy")

    board = request.getfixturevalue("api").get("/v1/dashboard", headers=desk.key("reviewer")).json()

    assert board["unanswered"] == [{"ticket_id": ticket.id, "text": UNKNOWN}]
    (saved,) = read(desk, corrections.labelled)
    assert (saved.body, saved.predicted, saved.intent) == (UNKNOWN, "unknown", "policy")


@both
def test_a_significant_rise_in_the_unknown_rate_raises_one_review(desk):
    def send(*bodies):
        for body in bodies:
            desk.submit(body)
        desk.drain()

    send(*[STATUS] * 19, UNKNOWN)
    sql(desk, "UPDATE tickets SET received_at = :then", then=time.time() - 8 * 86_400)
    send(STATUS, STATUS, UNKNOWN)
    assert not anyio.run(upkeep, desk.service).unknown_alarm

    send(*[UNKNOWN] * 8)
    assert [anyio.run(upkeep, desk.service).unknown_alarm for _ in range(2)] == [True, True]
    (alarm,) = read(desk, listing.open_reviews, listing.ReviewSearch(kind="alarm"), (24, 1)).items
    assert "9 of 11" in alarm.reason
    assert len(read(desk, listing.recent_tickets, listing.TicketSearch(unplaced=True)).items) == 9
    assert desk.decide(alarm.ticket_id, "close").status is Status.RESOLVED


def test_upkeep_counts_overdue_reviews_and_frees_forgotten_claims(desk):
    old = desk.ask(UNKNOWN)
    write(desk, reviews.claim, old.id, "Robin")
    sql(desk, "UPDATE reviews SET opened_at = opened_at - 90000, claimed_at = claimed_at - 90000")
    write(desk, reviews.claim, desk.ask(UNKNOWN).id, "Robin")

    kept = anyio.run(upkeep, desk.service)

    assert (kept.open_reviews, kept.overdue_reviews, kept.claims_released) == (2, 1, 1)
    assert list(read(desk, statistics.backlog_ages).values()) == [1, 0, 0, 1, 0]
    assert review_of(desk, old.id).owner is None


def test_a_reply_marked_wrong_before_it_leaves_is_withdrawn_and_a_verdict_can_be_corrected(desk):
    ticket = with_settings(desk, spot_check_rate=1).ask(STATUS, origin=BY_MAIL).id
    anyio.run(check_outcome, desk.service, ticket, Check(verdict="right"), "Ann")

    anyio.run(check_outcome, desk.service, ticket, Check(verdict="wrong", correction=True), "Ann")

    found = read(desk, dossier, ticket)
    assert (read(desk, outbox.due, ["mail"]), found.thread[0].replies[0].fate) == ([], "withdrawn")
    assert (found.spot_check.verdict, found.open_review.cause) == ("wrong", "spot_check")


def test_only_what_the_desk_did_by_itself_is_drawn_or_counted_and_against_what_erred(desk):
    desk = with_settings(desk, spot_check_rate=1, drafts_only=["order_status"])
    drafted, bounced = desk.ask(STATUS).id, desk.ask(POLICY, origin=BY_MAIL).id

    desk.decide(drafted, "reroute", intent="wallet")
    desk.decide(drafted, "approve")
    write(desk, reopen, bounced, "No such mailbox.")

    assert read(desk, statistics.drafts_unchanged, 0) == {"order_status": Rate(count=0, total=1)}
    assert read(desk, listing.recent_tickets, listing.TicketSearch(spot_check=True)).items == []


def test_a_draft_sent_during_a_pause_is_held_from_the_submitter_too(desk, api):
    site, lead = desk.key("submitter"), desk.key("admin")
    api.patch("/v1/switches", json={"paused": True}, headers=lead)
    asked = {"from": "ada@example.com", "body": STATUS, "external_id": "1"}
    path = f"/v1/tickets/{(ticket := api.post('/v1/tickets', json=asked, headers=site).json()['id'])}?wait=50"
    api.get(path, headers=site)

    api.post(f"/v1/reviews/{review_of(desk, ticket).id}/decision", json={"decision": "approve"}, headers=lead)

    reads = [api.get(path, headers=site), api.post("/v1/tickets", json=asked, headers=site)]
    assert [it.json()["reply"] for it in reads] == [None, None]
    api.patch("/v1/switches", json={"paused": False}, headers=lead)
    assert "#F1000103" in api.get(path, headers=site).json()["reply"]
