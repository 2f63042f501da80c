"""Choosing features and head by leave-one-out cross-validation."""

from collections.abc import Sequence

import numpy as np

from shortrein.core.frozen import Frozen
from shortrein.core.rates import Rate
from shortrein.models.encoder import Vector
from shortrein.routing.calibration import sharpen
from shortrein.routing.features import Recipe, Space, likeness_among
from shortrein.routing.gate import softmax
from shortrein.routing.head import fit
from shortrein.routing.terms import Indices, TermIndex

RECIPES = (
    Recipe(head="linear", features="words", ridge=0.3),
    Recipe(head="radial", features="words", ridge=0.03),
    Recipe(head="radial", features="embedding", ridge=0.1),
    Recipe(head="linear", features="both", word_weight=1, ridge=0.5),
    Recipe(head="radial", features="both", word_weight=0.12, ridge=0.05),
    Recipe(head="radial", features="both", word_weight=0.3, ridge=0.05),
    Recipe(head="radial", features="both", word_weight=1, ridge=0.3),
)


class Tried(Frozen):
    recipe: Recipe
    accuracy: Rate
    loss: float
    """The Brier score: the mean squared error of its probabilities."""


def bounds_of(labels: Indices) -> Indices:
    """Where each label's examples start in a sorted list, and where the last one's end."""
    return np.concatenate([[0], np.cumsum(np.bincount(labels))])


def sample(labels: Indices, limit: int) -> Indices:
    """The places of at most `limit` examples, in order. The commonest labels are thinned first."""
    shuffled = np.lexsort((np.random.default_rng(0).random(len(labels)), labels))
    turns = np.arange(len(labels)) - bounds_of(labels)[labels[shuffled]]
    return np.sort(shuffled[np.argsort(turns, kind="stable")[:limit]])


def try_recipes(texts: Sequence[str], embeddings: Vector, labels: Indices) -> list[Tried]:
    """Best first, by loss: it tells close recipes apart with fewer examples than accuracy does."""
    meaning, wording = likeness_among(texts, Space.of(embeddings), TermIndex.of(texts), slice(None))
    usable = [recipe for recipe in RECIPES if embeddings.size or recipe.features == "words"]
    return sorted((_try(recipe, meaning, wording, labels) for recipe in usable), key=lambda tried: tried.loss)


def _try(recipe: Recipe, meaning: Vector, wording: Vector, labels: Indices) -> Tried:
    scores = fit(recipe.kernel(meaning, wording), bounds_of(labels), recipe.ridge).unseen
    errors = softmax(sharpen(scores, labels) * scores.values.astype(np.float64))
    errors[np.arange(len(labels)), labels] -= 1
    accuracy = Rate.of(scores.values.argmax(axis=1) == labels)
    return Tried(recipe=recipe, accuracy=accuracy, loss=(errors**2).sum() / len(labels))
