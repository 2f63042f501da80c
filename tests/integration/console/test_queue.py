import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shortrein.runtime.claims import take_next_review
from shortrein.store import listing, search
from shortrein.store.keys import Caller
from shortrein.store.listing import ReviewSearch, TicketSearch
from tests.support.cases import (
    CANCELLATION,
    RETURN,
    SENSITIVE,
    UNKNOWN,
    read,
    review_of,
    sql,
    with_settings,
    write,
)

pytestmark = pytest.mark.usefixtures("either_database")


def every_page(fetch):
    found, after = [], None
    while True:
        page = fetch(after)
        found += page.items
        if (after := page.next) is None:
            return found


def test_paging_finds_each_match_once_and_in_order_whatever_the_page_and_window(desk, monkeypatch):
    sent = [(number % 3 == 1, "100%_off" if number % 4 == 0 else "plain") for number in range(13)]
    ids = [desk.submit(f"{SENSITIVE if urgent else UNKNOWN} {word}") for urgent, word in sent]
    desk.drain()
    opened = [review.ticket_id for review in read(desk, listing.open_reviews, ReviewSearch(), (24, 1)).items]
    urgent = {ticket for ticket, (is_urgent, _) in zip(ids, sent, strict=True) if is_urgent}
    assert set(opened[: len(urgent)]) == urgent

    @settings(max_examples=30, suppress_health_check=list(HealthCheck))
    @given(st.integers(1, 14), st.integers(1, 14), st.sampled_from(["", "100%_", "PLAIN", "absent"]))
    def holds(limit, window, q):
        category = "unknown" if window % 2 else None
        monkeypatch.setattr(listing, "SEARCH_WINDOW", window)
        wanted = [ticket for ticket, (_, word) in zip(ids, sent, strict=True) if q.lower() in word]
        queue = every_page(
            lambda after: read(
                desk,
                listing.open_reviews,
                ReviewSearch(q=q, category=category, limit=limit, after=after),
                (24, 1),
            )
        )
        tickets = every_page(
            lambda after: read(
                desk, listing.recent_tickets, TicketSearch(q=q, category=category, limit=limit, after=after)
            )
        )
        assert [review.ticket_id for review in queue] == [ticket for ticket in opened if ticket in wanted]
        assert [ticket.id for ticket in tickets] == wanted[::-1]

    holds()


def test_the_queue_filters_and_a_claim_keeps_others_from_deciding(desk, request):
    proposal, unknown, sensitive = desk.ask(RETURN), desk.ask(UNKNOWN, "gym@example.com"), desk.ask(SENSITIVE)
    sql(desk, "UPDATE reviews SET opened_at = opened_at - 7200")
    api, ann, bob = request.getfixturevalue("api"), desk.key("reviewer", "Ann"), desk.key("reviewer", "Bob")
    path = f"/v1/reviews/{review_of(desk, unknown.id).id}"

    def queue(query=""):
        return [item["ticket_id"] for item in api.get(f"/v1/reviews?{query}", headers=ann).json()["items"]]

    assert api.put(f"{path}/claim", headers=ann).json()["owner"] == "Ann"
    assert queue() == [sensitive.id, proposal.id, unknown.id]
    assert queue("owner=Ann") == queue("q=GYM@example.com") == queue(f"q={unknown.id}") == [unknown.id]
    assert queue("owner=") == [sensitive.id, proposal.id]
    assert queue("kind=approval") == queue("category=action_required") == [proposal.id]
    assert queue("overdue=true") == queue("urgent=true") == [sensitive.id]

    refused = api.post(f"{path}/decision", json={"decision": "close"}, headers=bob)
    assert (refused.status_code, api.put(f"{path}/claim", headers=bob).status_code) == (409, 409)
    assert "Ann has claimed" in refused.json()["detail"]
    assert api.put(f"{path}/claim?take_over=true", headers=bob).status_code == 200
    assert api.post(f"{path}/decision", json={"decision": "close"}, headers=bob).status_code == 200


def test_search_finds_the_order_the_name_and_our_own_words(desk):
    jacket, other = (
        desk.ask(RETURN.replace(" from order #F1000102", "")),
        desk.ask(UNKNOWN, "gym@example.com"),
    )
    desk.decide(other.id, "reply", text="Wholesale is Zoë’s department. 卸売")

    def found(q):
        return [it.id for it in read(desk, listing.recent_tickets, TicketSearch(q=q)).items]

    assert found("#F1000102") == found("1000102") == found("Ada Example") == [jacket.id]
    assert found("WHOLES zoë") == found("売") == found("climbing wholesale") == [other.id]
    assert found("jacket wholesale") == found("'\"* OR &") == found("?") == []


def test_the_index_knows_which_tickets_are_in_the_queue_and_how_urgently(desk):
    _, closed, reopened = (desk.ask(f"{body} Zeppelin.").id for body in (SENSITIVE, SENSITIVE, RETURN))
    desk.decide(closed, "close")
    desk.decide(reopened, "reject")

    def positions(q, urgent):
        return read(desk, lambda connection: search.matching_in_queue(connection, q, 9, urgent=urgent))

    assert (positions("zeppelin", True), positions("zeppelin", False)) == ([1], [3])
    assert positions("§ordinary", False) == positions("ordin", False) == []


def test_take_the_next_passes_over_what_is_beyond_the_limit_and_what_is_skipped(desk):
    dear, cheap, plain = (desk.ask(body).id for body in (RETURN, CANCELLATION, UNKNOWN))
    service = with_settings(desk, refund_limits={"reviewer": 70}).service

    def take(role, skip=None):
        taken = write(desk, take_next_review, service, Caller(role, role), skip and review_of(desk, skip).id)
        return taken and taken.ticket_id

    assert [take("reviewer"), take("reviewer", cheap), take("reviewer", plain)] == [cheap, plain, None]
    assert (take("admin"), review_of(desk, cheap).owner) == (dear, None)
