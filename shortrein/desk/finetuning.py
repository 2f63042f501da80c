"""Fine-tuning a desk's reader on its examples and on what its reviewers have decided."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shortrein.core.attempt import UNKNOWN
from shortrein.core.errors import DeskError
from shortrein.desk.config import Config
from shortrein.desk.loader import load_desk
from shortrein.desk.retraining import Objection
from shortrein.dialogue.calibration import Trials, calibrated, set_apart
from shortrein.dialogue.dialogue import Dialogue
from shortrein.dialogue.examples import (
    ADDITION,
    DETAIL,
    RETRACTION,
    Composer,
    Message,
    Row,
    read_messages,
    read_synonyms,
)
from shortrein.dialogue.network import Header, Network, Thresholds, Weights, load_network, save_network
from shortrein.files.quoting import new_text
from shortrein.routing.examples import Example, read_examples
from shortrein.routing.router import RoutingSettings
from shortrein.store import corrections
from shortrein.store.database import Database

EXAMPLES = "examples"
"""The folder of whole, marked messages: beside the desk's code, beside desk.toml, or both."""
TRANSFER = "examples/transfer"
"""More of them, which distillation keeps from its teacher."""
SYNONYMS = "synonyms.csv"
"""What customers call things, in the same places."""


@dataclass(frozen=True)
class Recipe:
    base: str
    epochs: int
    seed: int
    distil: bool = False


@dataclass(frozen=True)
class FineTuning:
    trained_on: int
    from_the_queue: int
    thresholds: Thresholds
    held_out: Trials
    objection: str | None
    """Why the new reader was not saved."""


def fine_tune_reader(
    config: Config,
    database: Database,
    recipe: Recipe,
    out: Path,
    gate: Objection | None,
    progress: Callable[[float], None],
) -> FineTuning:
    """The new reader is saved unless it does worse on held-out messages, or `gate` objects."""
    try:
        from shortrein.dialogue import distilling, finetuning
    except ImportError as error:
        raise DeskError(
            f"Fine-tuning needs {error.name}. Install shortrein with its `train` extra."
        ) from None
    current, routing = load_desk(config), config.section("routing", RoutingSettings)
    if (dialogue := current.desk.dialogue) is None:
        raise DeskError("This desk is not made of procedures, so it has no reader. See `router train`.")

    folders = dict.fromkeys(filter(None, (dialogue.resources, config.root)))
    whole, transfer = (
        read_messages(file for folder in folders for file in sorted((folder / name).glob("*.csv")))
        for name in (EXAMPLES, TRANSFER)
    )
    pairs = read_synonyms(file for folder in folders if (file := folder / SYNONYMS).is_file())
    sentences = read_messages([config.path(routing.examples)])
    decided = _from_the_queue(database, dialogue)
    taught, held = set_apart([*whole, *(it for it in sentences if not it.labels & dialogue.reader.remarks)])
    transfer, also_held = set_apart(transfer)
    messages, held = [*taught, *decided, *([] if recipe.distil else transfer)], [*held, *also_held]
    _check_labels(every := [*messages, *transfer, *held], dialogue)

    labels = sorted({label for it in every for label in it.labels | it.flags} | {UNKNOWN})
    roles = sorted({piece.role for it in every for piece in (*it.subject, *it.body)})
    task = finetuning.Task(finetuning.vocabulary_of(recipe.base, messages), labels, roles)
    plan = finetuning.Plan(recipe.base, recipe.epochs, recipe.seed)
    if recipe.distil:
        model = distilling.distilled(task, messages, transfer, plan, progress)
    else:
        model = finetuning.fine_tune(task, Composer(messages, recipe.seed), plan, progress)

    encoder = dialogue.reader.matcher.encoder if pairs else None
    synonyms = finetuning.fit_synonyms(pairs, encoder, recipe.seed) if encoder else np.empty(0, np.float32)
    examples = [
        *read_examples(config.path(routing.examples)),
        *(Example(text=it.text, label="") for it in decided),
    ]
    learned = {example.wording_hash for example in examples} | current.router.classifier.wordings
    weights = Weights(model.exported(), task.vocabulary, synonyms, frozenset(learned))

    header = Header(
        labels=tuple(labels),
        roles=tuple(roles),
        thresholds=Thresholds(reply=1, proposal=1),
        encoder_digest=encoder.digest if encoder else None,
    )
    kinds = {name: each.alike or name for name, each in dialogue.procedures.items()}
    held = list(map(Composer([], recipe.seed).filled, held))
    header, trials = calibrated(Network(header, weights), held, kinds, routing.error_budget)

    objection = None
    if gate:
        with tempfile.TemporaryDirectory() as folder:
            save_network(candidate := Path(folder, out.name), header, weights)
            old, new = dialogue.reader.network, load_network(candidate)
            objection = _shortfall(trials, new, Trials.of(old, held, kinds), old) if old else None
            objection = objection or gate(load_desk(config, reader=candidate), current)
    if objection is None:
        save_network(out, header, weights)
    trained_on = sum(not it.is_frame for it in (*taught, *decided, *transfer))
    return FineTuning(trained_on, len(decided), header.thresholds, trials, objection)


def _from_the_queue(database: Database, dialogue: Dialogue) -> list[Message]:
    """Erased tickets are not among them. One that is labelled only by a broad category teaches nothing."""
    with database.reading() as connection:
        found = corrections.labelled(connection)
    known = {*dialogue.reader.procedures, UNKNOWN}
    return [
        Message.of(Row(subject=it.subject, text=new_text(it.body), label=label), marked=False)
        for it in found
        if set((label := it.intent or it.category).split("+")) <= known
    ]


def _check_labels(messages: list[Message], dialogue: Dialogue) -> None:
    known = {*dialogue.reader.procedures, *dialogue.reader.remarks, UNKNOWN, DETAIL, ADDITION, RETRACTION}
    for message in messages:
        if strangers := message.labels - known:
            raise DeskError(
                f"The example “{message.text[:80]}” has the label {min(strangers)}, which is no procedure. "
                f"Choose among: {', '.join(sorted(known))}."
            )


def _shortfall(trials: Trials, new: Network, before: Trials, old: Network) -> str | None:
    now, then = trials.read(new.header.thresholds.reply), before.read(old.header.thresholds.reply)
    if now.total and now.upper_bound() < (then.value or 0):
        return f"It reads {now} of the held-out messages, and the one in use {then}."
    return None
