"""Paired outcomes, as a learned rule meets them: only the answers that passed the deterministic gate."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from shortrein.core.errors import InputError
from shortrein.core.hashing import digest
from shortrein.escalation.features import check_allowed
from shortrein.escalation.rule import Cap, LearnedRule
from shortrein.lab.leakage.audit import Items
from shortrein.lab.sheet import Flags, Sheet


@dataclass(frozen=True)
class Pairs:
    items: Items
    strong: Flags
    hashes: list[str]

    @classmethod
    def read(cls, path: Path, features: Sequence[str], skip: Collection[str] = ()) -> Self:
        """Columns `group`, `weak`, `strong` and the features. Items whose hash is in `skip` are left out."""
        check_allowed(features)
        sheet = Sheet.read(path, "group", "weak", "strong")
        gated = sheet.flags("escalated") if sheet.first_of("escalated") else np.zeros(len(sheet.rows), bool)
        columns = [sheet.texts(name) for name in ("group", *features, *filter(sheet.first_of, ["id"]))]
        hashes = [digest(list(cells))[:10] for cells in zip(*columns, strict=True)]
        if sheet.first_of("id") and len(set(hashes)) < len(hashes):
            raise InputError(
                f"{path.name} repeats an item, which would count as more evidence. Keep it once."
            )
        kept = [at for at, item in enumerate(hashes) if not gated[at] and item not in skip]
        if not kept:
            raise InputError(
                f"Every item in {path.name} was escalated by the gate, or read at an earlier step. "
                "Give new ones, with an `id` column if they look alike."
            )
        rest = Sheet(sheet.name, [sheet.rows[at] for at in kept])
        items = Items.read(rest, "group", "weak", {name: name for name in features})
        return cls(items, rest.flags("strong"), [hashes[at] for at in kept])

    @property
    def weak(self) -> Flags:
        return ~self.items.fails

    @property
    def data_hash(self) -> str:
        """Of the items and their outcomes."""
        return digest([self.hashes, self.weak.tolist(), self.strong.tolist()])

    def wanted_by(self, rule: LearnedRule) -> Flags:
        return np.array([rule.risk(features) >= rule.threshold for features in self.items.features])

    def escalated_by(self, rule: LearnedRule) -> Flags:
        """In the file's order and under the cap, as the live cascade would."""
        cap = Cap(rule.cap)
        return np.array([cap.allows(wanted) for wanted in self.wanted_by(rule).tolist()])
