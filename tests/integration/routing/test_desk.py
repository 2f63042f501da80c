"""The desk's own router, on a slice of the sample's examples and without an encoder, for speed."""

import random
from contextlib import closing

import pytest

from shortrein.core.outcome import Outcome, Subtask
from shortrein.core.status import Status
from shortrein.desk.config import Config
from shortrein.desk.loader import load_desk
from shortrein.desk.retraining import retrain
from shortrein.desk.scaffold import scaffold
from shortrein.routing.examples import Example, read_examples
from shortrein.routing.suggestions import smells
from shortrein.store.database import Database
from tests.support import library

LABELS = ("aside", "cancel", "policy", "return", "status", "unknown", "wallet")
SLANG = ["A zap for the shebang, pronto.", "Kindly zap that shebang.", "Shebang zapping wanted, pronto."]


@pytest.fixture
def desk_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SHORTREIN_ROUTING__ENCODER", "none")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "routers"))
    scaffold(folder := tmp_path / "desk")
    (folder / "cases.jsonl").unlink(missing_ok=True)
    examples = read_examples(folder / "examples.csv")
    groups = ([one for one in examples if one.label == label] for label in LABELS)
    library.write(folder / "examples.csv", [one for group in groups for one in group[:25]])
    return folder


def add(folder, examples):
    library.write(folder / "examples.csv", [*read_examples(folder / "examples.csv"), *examples])


def bundle(folder):
    return load_desk(Config.find(folder)).bundle.hash


def test_a_desk_follows_its_examples_and_its_budget_until_it_is_trained_by_hand(
    desk_folder, cli, monkeypatch
):
    first = bundle(desk_folder)
    assert bundle(desk_folder) == first
    add(desk_folder, [Example(text=SLANG[0], label="cancel")])
    second = bundle(desk_folder)
    monkeypatch.setenv("SHORTREIN_ROUTING__ERROR_BUDGET", "0.2")
    third = bundle(desk_folder)
    assert len({first, second, third}) == 3

    assert "unchanged" in cli("router", "train", "--desk", desk_folder, "--json").json[0]["summary"]
    add(desk_folder, [Example(text=SLANG[1], label="cancel")])
    shown = cli("bundle", "show", "--desk", desk_folder, "--json")
    assert shown.json[0]["hash"] == third
    assert "Run `shortrein router train`" in shown.err


@pytest.mark.usefixtures("either_database")
def test_corrections_teach_the_sentence_that_asks(desk, desk_folder, cli):
    for words in SLANG:
        ticket = desk.ask(f"Hello,\n{words}\nThanks,\nAda\n\n> Where is my order?")
        desk.decide(ticket.id, "reroute", category="action_required", intent="cancel")

    [report] = cli("router", "train", "--desk", desk_folder, "--json").json

    assert (report["corrections"], report["refused"]) == (3, False)
    router = load_desk(Config.find(desk_folder)).router
    assert desk.service.loaded.router.part("Zap my shebang").best != "cancel"
    assert router.part("Zap my shebang").best == "cancel"


def test_classify_shows_what_the_reader_makes_of_a_text_and_a_new_example_teaches_it(desk_folder, cli):
    texts = ["The lamp arrived smashed to pieces.", "Who won the chess tournament?", "?", SLANG[0]]
    file = library.write(desk_folder / "texts.csv", [Example(text=text, label="x") for text in texts])

    def classified():
        return cli("router", "classify", file, "--desk", desk_folder, "--json").json

    assert [row["label"] for row in classified()][:3] == ["damaged", "unknown", "unknown"]
    add(desk_folder, [Example(text=words, label="wallet") for words in SLANG])
    assert classified()[3]["best"] == "wallet"


@pytest.mark.parametrize("spoiled", [0.4, 1.0])
def test_a_router_that_does_worse_is_refused_until_forced(desk_folder, cli, spoiled):
    before, chance = bundle(desk_folder), random.Random(0)
    examples = read_examples(desk_folder / "examples.csv")
    labels = [chance.choice(examples).label if chance.random() < spoiled else one.label for one in examples]
    rows = [Example(text=one.text, label=label) for one, label in zip(examples, labels, strict=True)]
    library.write(desk_folder / "examples.csv", rows)

    refused = cli("router", "train", "--desk", desk_folder, "--json")
    assert (refused.status, bundle(desk_folder)) == (1, before)
    assert "does worse" in refused.json[0]["summary"]

    assert cli("router", "train", "--desk", desk_folder, "--force").status == 0
    assert bundle(desk_folder) != before


def test_the_evaluation_gate_can_refuse_a_router(desk_folder):
    before, config = bundle(desk_folder), Config.find(desk_folder)
    add(desk_folder, [Example(text=SLANG[0], label="cancel")])

    with closing(Database.open(config.database_url)) as database:
        done = retrain(config, database, lambda new, old: f"{new.bundle.hash != old.bundle.hash}.")

    assert (done.refused, done.reason.endswith("True."), bundle(desk_folder)) == (True, True, before)


def test_a_label_that_the_desk_lacks_is_named(desk_folder, cli):
    add(desk_folder, [Example(text=words, label="zap") for words in SLANG])

    ran = cli("router", "train", "--desk", desk_folder)

    assert (ran.status, "does not know: zap" in ran.err) == (2, True)


def test_a_damaged_router_stops_the_desk_and_force_replaces_it(desk_folder, cli):
    (desk_folder / "router-words.npz").write_text("oops")

    assert "--force" in cli("bundle", "show", "--desk", desk_folder).err
    assert cli("router", "train", "--desk", desk_folder, "--force").status == 0
    assert bundle(desk_folder)


@pytest.mark.usefixtures("either_database")
def test_the_tickets_that_a_desk_could_not_place_become_a_suggestion(desk, desk_folder, cli):
    for body in ["Jobs wanted: hiring?", "Any summer jobs, hiring?", "Hiring for warehouse jobs?"]:
        desk.ask(body)

    [report] = cli("router", "suggest", "--desk", desk_folder, "--json").json

    assert "jobs" in report["suggestions"][0]["name"]
    assert report["unknown_rate"]["this_week"]["count"] == 3


def planned(category, *workers):
    plan = tuple(Subtask(worker=worker, args={}) for worker in workers)
    return [Outcome(id="t", status=Status.ANSWERED, category=category, plan=plan)] * 10


def test_smells_name_too_many_branches_twin_branches_and_a_fixed_plan():
    twins = planned("a", "x", "y") + planned("b", "y", "x")

    assert smells("abc", planned("a", "x") + planned("b", "y")) == []
    assert "13 categories" in smells("abcdefghijklm", [])[0]
    assert "a and b" in smells("abc", twins + planned("c", "z"))[0]
    assert "never varies" in smells("abc", twins)[0]
