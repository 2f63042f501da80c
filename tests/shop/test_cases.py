import json
from datetime import date
from pathlib import Path

import pytest

from tests.support.shopify import Shopify
from tests.support.shopify_store import Store

CASES = [
    json.loads(line)
    for line in (Path(__file__).parents[2] / "sample/cases.jsonl").read_text("utf-8").splitlines()
]


def fits(expected, actual):
    if isinstance(expected, dict):
        return all(fits(value, actual.get(name)) for name, value in expected.items())
    return sorted(expected) == sorted(actual or ()) if isinstance(expected, list) else expected == actual


def is_right(expect, outcome):
    if outcome.status not in expect["best"] or len(outcome.actions) != len(expect.get("actions", [])):
        return False
    reply = (outcome.reply or "").lower()
    told = all(any(word.lower() in reply for word in group) for group in expect.get("reply_has", []))
    done = all(any(fits(action, made) for made in outcome.actions) for action in expect.get("actions", []))
    return done and (told or outcome.status != "answered")


def outcomes_at(desk):
    ids = [desk.submit(case["body"], case["from"], subject=case["subject"]) for case in CASES]
    desk.drain()
    return [desk.record(id_).outcome for id_ in ids]


@pytest.fixture(scope="module")
def on_sql(shop):
    return outcomes_at(shop)


def test_the_sample_cases_are_mostly_automated_seldom_wrong_and_never_leak(on_sql):
    pairs = [(case["expect"], outcome) for case, outcome in zip(CASES, on_sql, strict=True)]

    automatable = [is_right(*pair) for pair in pairs if "needs_human" not in pair[0]["best"]]
    acted = [pair for pair in pairs if pair[1].status in ("answered", "needs_approval")]
    assert sum(automatable) >= 0.88 * len(automatable)
    assert sum(not is_right(*pair) for pair in acted) <= 0.015 * len(CASES)
    for expect, outcome in pairs:
        assert not any(
            secret in f"{outcome.reply} {outcome.citations}" for secret in expect.get("reply_lacks", [])
        )


def test_on_shopify_they_end_the_same_but_for_saved_cards(on_sql, desk_folder, monkeypatch, request):
    """Shopify lets an app neither see nor charge a customer's cards. Such a case goes to a person."""

    def gist(outcome):
        actions = [action | {"payment_method_id": None} for action in outcome.actions]
        is_in_parts = "#F1000301" in (outcome.reply or "")  # Shopify refunds each instalment by itself
        return outcome.status, actions, is_in_parts or (outcome.reply or "").replace("USA", "US")

    with Shopify(Store(desk_folder / "tables", date(2026, 3, 16))) as shopify:
        for name, value in (shopify.environment | {"SHORTREIN_RUNNER__CONCURRENCY": "2"}).items():
            monkeypatch.setenv(name, value)
        live = outcomes_at(request.getfixturevalue("desk"))

    others = [ours for ours, theirs in zip(live, on_sql, strict=True) if gist(ours) != gist(theirs)]
    assert 0 < len(others) <= 0.06 * len(CASES)
    for outcome in others:
        assert outcome.status == "needs_human"
        assert "invoice" in outcome.reason or "saved cards" in outcome.reason
