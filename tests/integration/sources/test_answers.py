"""Answering from documents. The museum is invented, and the judgement was not fitted on it."""

import os
from datetime import date
from importlib.util import find_spec

import docx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn

from benchmarks.sources.reranker_layer import layer
from shortrein import Answer, Documents, Draft, Passage, say
from shortrein.core.errors import DeskError
from shortrein.pipeline.verifier import validation_error
from shortrein.sources.documents.passages import best_quote, quotable
from shortrein.sources.documents.reranker import LAYER_FILE, REVISION, Reranker, load_reranker

MUSEUM = """
# Visiting the Lantern Museum

## Tickets

An adult ticket costs $18. Buy it at [the ticket desk](https://lantern.example/tickets).

## Returns

You can return anything from the museum shop within 20 days, with its receipt. It must be unused. Posters must
still be in their tube.

We charge a fee of $4 for each return by post. There is never a fee when the mistake was ours.

## Cloakroom

You must leave these in the cloakroom:

- umbrellas
- backpacks

## Photography

**Can I use a flash?**

Never. It fades the paintings.

## Is the audio guide free?

Yes. Ask for one at the entrance.
"""
LAMP = Passage(document="Products", section="Moth desk lamp", text="The lamp is 40 cm tall and weighs 2 kg.")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("museum")
    (folder / "visiting.md").write_text(MUSEUM)
    (folder / "staff.md").write_text("Internal use only\n\n# Safe\n\nThe code of the safe is 4711.")
    (folder / "old.md").write_text(
        "---\neffective_until: 2020-01-01\n---\n# Parking\n\nParking costs $3 an hour."
    )
    return folder


@pytest.fixture(scope="module")
def museum(folder, encoder):
    return Documents(folder, encoder)


@pytest.mark.parametrize(
    ("question", "quoted"),
    [
        ("do u charge for returns", "a fee of $4 for each return by post. There is never a fee"),
        ("What is your return policy?", "You can return anything from the museum shop within 20 days"),
        ("HOW MUCH IS AN ADULT TICKET", "$18. Buy it at the ticket desk (https://lantern.example/tickets)."),
        ("what do i have to leave in the clokroom", "cloakroom:\n- umbrellas\n- backpacks"),
        ("We are coming for my birthday. Can I use a flash?", "Can I use a flash?\nNever. It fades"),
        ("Do I have to pay for the audio guide?", "Is the audio guide free?\nYes. Ask for one"),
    ],
)
def test_the_quote_stands_alone_and_passes_the_verifier(museum, question, quoted):
    passage = museum.answer(question)
    assert quoted in passage.quote
    reply = Answer(Draft.of(say(passage.quote, passage.evidence().cite(passage.quote))))
    assert validation_error(reply, [passage.evidence()], 1200) is None


@pytest.mark.parametrize(
    "question",
    [
        "Which languages does the audio guide speak?",
        "What time does the museum shop close?",
        "What is the code of the safe?",
        "?",
        "How much is an adult ticket? " * 50,
    ],
    ids=["near miss", "neighbouring subject", "for staff", "no words", "too long"],
)
def test_what_the_public_documents_do_not_answer_gets_nothing(museum, question):
    assert museum.answer(question) is None


def test_only_a_document_in_force_answers(museum):
    assert museum.answer("How much does parking cost?") is None
    assert museum.answer("How much does parking cost?", on=date(2020, 1, 1)).document == "old.md"


def test_other_passages_can_answer_if_they_are_public_and_in_force(museum):
    question = "How tall is the desk lamp?"
    assert museum.answer(question, also=[LAMP]).evidence() == LAMP.evidence()
    withheld = [LAMP.model_copy(update=u) for u in ({"internal": True}, {"effective_until": date.min})]
    assert museum.answer(question, also=withheld) is None


def test_without_the_models_the_bundle_differs_and_only_plain_matches_are_answered(museum, folder):
    plain = Documents(folder, None)
    assert "$18" in plain.answer("What does an adult ticket cost?").quote
    assert plain.answer("Which languages does the audio guide speak?") is None
    assert REVISION in museum.describe()["answers"]["reranker"]
    assert plain.describe() != museum.describe()


def test_a_reranker_that_cannot_be_had_is_an_error_with_the_remedy(monkeypatch):
    def offline(*_, **__):
        raise OSError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(DeskError, match='encoder = "none"'):
        load_reranker.__wrapped__()


def reranker_with(changes):
    return Reranker(load_reranker().weights_file, load_reranker().tokenizer_file, changes)


def test_the_shipped_layer_is_the_one_that_its_source_makes():
    assert LAYER_FILE.read_bytes() == layer()


def test_without_its_changes_the_reranker_gives_the_scores_on_its_model_card():
    texts = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]
    published = reranker_with(None)
    scores = [published.score("How many people live in Berlin?", text) for text in texts]
    assert scores == pytest.approx([8.607, -4.320], abs=0.3)


@pytest.mark.skipif(not find_spec("torch") and not os.environ.get("CI"), reason="PyTorch is not installed")
def test_what_fine_tuning_teaches_reaches_the_reranker_that_runs(tmp_path):
    from benchmarks.sources.reranker_tuning import Lesson, fine_tune

    question, right, wrong = "We like art. Is parking free?", "Dogs may enter.", "Parking is free."
    model = fine_tune(reranker_with(None), [Lesson(question, [right], [wrong]) for _ in range(30)])
    model.save_changes(tmp_path / "changes.npz")

    tuned = reranker_with(tmp_path / "changes.npz")
    assert tuned.score(question, right) > tuned.score(question, wrong)


def test_in_a_long_passage_a_bare_reply_keeps_its_question_and_its_sequel():
    filler = "Our workshop stands beside a quiet river in the north. " * 5
    wanted = "Do you sell my details? Never. We share them only with the courier."
    text = f"{filler}{wanted} {filler}".strip()
    parts = quotable(text)
    assert best_quote(text, parts, [part == "Never." for part in parts]) == wanted


def test_a_link_in_a_word_document_keeps_its_address(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("Book a tour ")
    link = OxmlElement("w:hyperlink")
    target = document.part.relate_to("https://lantern.example/tours", RELATIONSHIP_TYPE.HYPERLINK, True)
    link.set(qn("r:id"), target)
    link.append(paragraph.add_run("online")._r)
    paragraph._p.append(link)
    document.save(tmp_path / "a.docx")
    (found,) = Documents(tmp_path, None).search("Book a tour")
    assert found.text == "Book a tour online (https://lantern.example/tours)"
