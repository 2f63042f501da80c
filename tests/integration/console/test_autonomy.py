import tomllib

import anyio
import pytest

from shortrein.core.errors import ForbiddenError
from shortrein.core.rates import Rate
from shortrein.core.review import Check
from shortrein.core.ticket import Origin
from shortrein.desk.scaffold import scaffold
from shortrein.runtime import controls
from shortrein.runtime.controls import SwitchChange
from shortrein.runtime.dashboard import dashboard
from shortrein.store import saved_replies
from shortrein.store.keys import Caller
from shortrein.store.saved_replies import SavedReply
from tests.support.cases import SENSITIVE, STATUS, UNKNOWN, asking, read, review_of, with_settings, write

both = pytest.mark.usefixtures("either_database")

BY_MAIL = Origin(source="test", channel="mail")
LEAD, AGENT = Caller("Robin", "admin"), Caller("Sam", "reviewer")


def standing(desk, procedure="status"):
    return next(
        it for it in anyio.run(controls.current, desk.service).procedures if it.procedure == procedure
    )


def promote(desk, procedure, caller=LEAD):
    anyio.run(controls.change, desk.service, SwitchChange(sends={procedure: True}), caller)


def test_a_new_desk_starts_with_drafts(tmp_path):
    scaffold(tmp_path / "new")

    assert tomllib.loads((tmp_path / "new/desk.toml").read_text())["review"] == {"start_as_drafts": True}


@both
def test_a_procedure_earns_its_promotion_on_drafts_and_loses_it_on_spot_checks(desk):
    desk = with_settings(desk, start_as_drafts=True, spot_check_rate=1)
    assert (standing(desk).drafts_needed, desk.ask(STATUS).status) == (149, "answered")
    desk.decide(desk.ask(STATUS, origin=BY_MAIL).id, "approve")
    assert (standing(desk).drafts_needed, standing(desk).error_bound) == (148, pytest.approx(0.95))
    desk.decide(desk.ask(STATUS, origin=BY_MAIL).id, "reply", text="In other words.")
    assert (standing(desk).drafts_unchanged, standing(desk).drafts_needed) == (Rate(count=1, total=2), 234)

    with pytest.raises(ForbiddenError):
        promote(desk, "status", AGENT)
    promote(desk, "status")
    sent = [desk.ask(STATUS, origin=BY_MAIL) for _ in range(4)]
    assert ({it.status for it in sent}, standing(desk, "cancel").sends) == ({"answered"}, False)

    sends = []
    for outcome, verdict in zip(sent, ("right", "right", "wrong", "wrong"), strict=True):
        anyio.run(controls.check_outcome, desk.service, outcome.id, Check(verdict=verdict), "Sam")
        sends.append(standing(desk).sends)
    assert (sends, standing(desk).drafts_unchanged.total) == ([True, True, True, False], 0)
    assert review_of(desk, desk.ask(STATUS).id).kind == "draft"


@both
def test_the_dashboard_counts_neither_a_question_nor_a_reopened_ticket_and_ranks_the_rest(desk):
    desk.ask(STATUS)
    asking(desk).ask(STATUS)
    desk.ask(SENSITIVE, in_reply_to=desk.ask(STATUS).id)
    desk.ask(SENSITIVE)
    with_settings(desk, drafts_only=["order_status"]).ask(STATUS)

    board = read(desk, dashboard, desk.service.review, 7)

    assert board.automation == Rate(count=1, total=6)
    ranked = [(it.cause, it.about, it.tickets) for it in board.handled_by_people]
    assert ranked == [("sensitive", "unknown", 2), ("held_answer", "status", 1)]


def test_a_published_answer_is_drafted_for_the_same_question_alone_and_sent_once_promoted(desk):
    answer = SavedReply(
        title="Resellers", text="Gyms get 20% off. Write to trade@example.com.", question=UNKNOWN
    )
    with pytest.raises(ForbiddenError):
        write(desk, saved_replies.save, answer, AGENT)
    write(desk, saved_replies.save, answer, LEAD)

    drafted = desk.ask("Can our climbing gym become a reseller of your products?", "gym@example.com")

    assert (drafted.reply, desk.record(drafted.id).attempt.draft.text) == (None, answer.text)
    promote(desk, "published_answer")
    assert desk.ask(UNKNOWN, "gym@example.com").reply == answer.text
    for other in ("Could you sponsor our climbing gym?", f"{UNKNOWN} Also, my invoice shows the wrong name."):
        assert desk.ask(other, "gym@example.com").reply is None


def test_a_written_reply_is_saved_from_its_ticket_and_offered_on_the_next(desk, request):
    first, second = desk.ask(SENSITIVE).id, desk.ask(SENSITIVE).id
    desk.decide(first, "reply", text="We are <b>sorry</b>.")
    api, post = request.getfixturevalue("api"), request.getfixturevalue("post")
    escaped = "We are &lt;b&gt;sorry&lt;/b&gt;."
    assert escaped in api.get(f"/console/replies?ticket={first}").text

    post("/replies", {"title": "Sorry", "text": "We are <b>sorry</b>."})

    assert f'data-insert="{escaped}"' in api.get(f"/console/tickets/{second}").text
    post("/replies", {"title": "Sorry", "remove": ""})
    assert read(desk, saved_replies.listed) == []
