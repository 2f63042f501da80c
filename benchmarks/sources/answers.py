"""Trains the judgement behind `Documents.answer`, and measures it on businesses that it has not seen.

Usage: python benchmarks/sources/answers.py [--no-tune]

It fine-tunes the reranker on answers/training, which needs the `train` extra and 20 minutes of one core. It
then fits the judge and its threshold on answers/held_out, and measures each business there with those that
the others give. It is seeded, though another processor may round differently.

The businesses are invented. Their documents and questions are model-written and model-labelled.
A question's `answer` is words that a right quotation must hold, or empty if the document does not answer it.
Some training questions copy held-out ones that a trial run got wrong, and put them to other businesses. No
training question comes from the six businesses in `FRESH`.
"""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import cyclopts
import numpy as np
from rich.progress import track
from sklearn.linear_model import LogisticRegression

from shortrein.core.rates import Rate
from shortrein.routing.encoder import DEFAULT_ENCODER, Encoder, Vector, load_encoder
from shortrein.sources.documents import Documents, Passage
from shortrein.sources.documents.answering import JUDGES, JUDGES_FILE, Answerer, Judge
from shortrein.sources.documents.reranker import CHANGES_FILE, load_reranker

TRAINING, HELD_OUT = (Path(__file__).with_suffix("") / name for name in ("training", "held_out"))
PRECISION = {"words": 0.93, "meaning": 0.94}
FRESH = {
    "corbel_lighting",
    "dunmore_desk",
    "kelp_catalog",
    "maple_pantry",
    "ostrava_cycles",
    "sorrel_outfitters",
}
PLAIN = {
    *("bicycles", "broadband", "candles", "clothing", "furniture", "handbook"),
    *("hotel", "kitchenware", "mealkit", "outdoors", "rulebook", "software"),
}
"""Their questions often use the page's own words. Only on these can a judge with no encoder be fitted."""


@dataclass(frozen=True)
class Case:
    business: str
    answerable: bool
    passages: list[Passage]
    features: Vector
    right: list[bool]
    """For each candidate quotation."""


@dataclass(frozen=True)
class Choice:
    case: Case
    score: float
    right: bool


def businesses_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.md"))


def questions(files: Sequence[Path], encoder: Encoder | None) -> Iterator[tuple[Answerer, str, str, str]]:
    """What answers for the business, its name, the question, and the words of the answer."""
    for file in track(files, "Reading"):
        answerer = Documents(file, encoder)._answerer
        with file.with_name("questions.csv").open(encoding="utf-8") as table:
            for row in csv.DictReader(table):
                if row["business"] == file.stem:
                    yield answerer, file.stem, row["question"], row["answer"]


def tune_reranker(encoder: Encoder | None) -> None:
    """The wrong quotations are those that the search really offers."""
    from reranker_tuning import Lesson, fine_tune

    lessons = []
    for answerer, _, question, answer in questions(businesses_in(TRAINING), encoder):
        query, shortlist = answerer.shortlist(question, date.max, ())
        right = [one.titled for one in shortlist if answer and answer in one.quote]
        if right or not answer:
            lessons.append(
                Lesson(query.text, right, [it.titled for it in shortlist if it.titled not in right])
            )
    fine_tune(load_reranker(), lessons).save_changes(CHANGES_FILE)


def read_cases(files: Sequence[Path], encoder: Encoder | None) -> Iterator[Case]:
    for answerer, business, question, answer in questions(files, encoder):
        passages, features = answerer.candidates(question, date.max, ())
        right = [bool(answer) and answer in passage.quote for passage in passages]
        yield Case(business, bool(answer), passages, features, right)


def fit(cases: Sequence[Case]) -> Judge:
    features = np.vstack([case.features for case in cases if case.passages], dtype=np.float64)
    centre, scale = features.mean(axis=0), 1 / features.std(axis=0)
    labels = [right for case in cases for right in case.right]
    model = LogisticRegression(max_iter=1000).fit((features - centre) * scale, labels)
    weights = tuple(float(f"{weight:.5g}") for weight in model.coef_[0] * scale)
    return Judge(weights=weights, intercept=round(model.intercept_[0] - centre @ weights, 4))


def held_out(cases: Sequence[Case]) -> list[Choice]:
    """Each business's questions, judged by a model fitted on the other businesses."""
    choices = []
    for business in sorted({case.business for case in cases}):
        judge = fit([case for case in cases if case.business != business])
        for case in (case for case in cases if case.business == business):
            best, confidence = judge.choose(case.passages, case.features) if case.passages else (0, 0)
            choices.append(Choice(case, confidence, confidence > 0 and case.right[best]))
    return choices


def threshold(choices: Sequence[Choice], wanted: float) -> float:
    """The lowest score at which enough answers are right. If there is none, one that nothing reaches."""
    ranked = sorted(choices, key=lambda choice: -choice.score)
    precision = np.cumsum([choice.right for choice in ranked]) / np.arange(1, len(ranked) + 1)
    passing = [choice.score for choice, share in zip(ranked, precision, strict=True) if share >= wanted]
    return min(passing, default=2.0)


def report(title: str, choices: Sequence[Choice], least: dict[str, float]) -> None:
    answered = [choice for choice in choices if choice.score >= least[choice.case.business]]
    right, answerable = sum(c.right for c in answered), sum(c.case.answerable for c in choices)
    shortlisted, first = sum(any(c.case.right) for c in choices), sum(c.right for c in choices)
    print(f"{title}, {len(choices)} questions:")
    print(f"  right, of those answered: {Rate(count=right, total=len(answered))}")
    print(f"  answered rightly, of the answerable: {Rate(count=right, total=answerable)}")
    print(f"  a right quotation is shortlisted for {shortlisted}, and comes first for {first}")


def train(kind: str, files: Sequence[Path], encoder: Encoder | None) -> Judge:
    """In the report, a business's threshold, too, comes from the questions to the others."""
    cases, wanted = list(read_cases(files, encoder)), PRECISION[kind]
    choices, names = held_out(cases), {file.stem for file in files}
    least = {name: threshold([c for c in choices if c.case.business != name], wanted) for name in names}
    report(f"By {kind}", choices, least)
    for title, group in {"plain": PLAIN, "fresh": FRESH, "other": names - PLAIN - FRESH}.items():
        if encoder:
            report(f"The {title} businesses", [c for c in choices if c.case.business in group], least)
    return fit(cases).model_copy(update={"threshold": round(threshold(choices, wanted), 3)})


def main(*, tune: bool = True) -> None:
    encoder, unseen = load_encoder(DEFAULT_ENCODER), businesses_in(HELD_OUT)
    if tune:
        tune_reranker(encoder)
    plain = [file for file in (*businesses_in(TRAINING), *unseen) if file.stem in PLAIN]
    judges = {"words": train("words", plain, None), "meaning": train("meaning", unseen, encoder)}
    JUDGES_FILE.write_bytes(JUDGES.dump_json(judges) + b"\n")


if __name__ == "__main__":
    cyclopts.run(main)
