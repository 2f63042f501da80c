"""A form for editing any desk's action, drawn from the proposal's `choices`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import JsonValue

from shortrein.core.action import ActionData, Proposal
from shortrein.core.errors import InputError


class Input(NamedTuple):
    name: str
    path: tuple[str, ...]
    """Where its value goes in the action."""
    value: str
    options: Mapping[str, str]


class Row(NamedTuple):
    """One entry of the action's first list, such as an item, with what pairs with it in the others."""

    name: str
    label: str
    value: JsonValue
    ticked: bool
    paired: list[Input]


@dataclass(frozen=True)
class Editor:
    proposal: Proposal
    name: str

    @property
    def rows(self) -> list[Row]:
        if not self._lists:
            return []
        first, chosen = next(iter(self._lists.items()))
        labels = self.proposal.choices[first]
        values = [*chosen, *(value for value in labels if value not in chosen)]
        return [
            Row(f"{self.name}-{at}", labels.get(str(it), str(it)), it, at < len(chosen), self._paired(at))
            for at, it in enumerate(values)
        ]

    @property
    def inputs(self) -> list[Input]:
        inputs = []
        for field, options in self.proposal.choices.items():
            value = self.proposal.action.get(field)
            if isinstance(value, dict):
                inputs += [self._input((field, part), held, {}) for part, held in value.items()]
            elif not isinstance(value, list):
                inputs.append(self._input((field,), value, options))
        return inputs

    def read(self, form: Mapping[str, str]) -> ActionData:
        action = self.proposal.model_copy(deep=True).action
        for box in self.inputs:
            holder = action if len(box.path) == 1 else action[box.path[0]]
            if isinstance(holder, dict) and form.get(box.name, box.value) != box.value:
                holder[box.path[-1]] = form[box.name].strip()
        ticked = [row for row in self.rows if row.name in form]
        if self._lists and not ticked:
            raise InputError("Tick at least one line, or reject the proposal.")
        lines = [[row.value, *(form.get(box.name, box.value) for box in row.paired)] for row in ticked]
        for column, field in enumerate(self._lists):
            action[field] = [line[column] for line in lines]
        return action

    @property
    def _lists(self) -> dict[str, list[JsonValue]]:
        editable = {field: self.proposal.action.get(field) for field in self.proposal.choices}
        return {field: value for field, value in editable.items() if isinstance(value, list)}

    def _paired(self, at: int) -> list[Input]:
        return [
            self._input(
                (field, str(at)), values[at] if at < len(values) else None, self.proposal.choices[field]
            )
            for field, values in list(self._lists.items())[1:]
        ]

    def _input(self, path: tuple[str, ...], value: JsonValue, options: Mapping[str, str]) -> Input:
        return Input("-".join([self.name, *path]), path, "" if value is None else str(value), options)


def editors(proposals: Sequence[Proposal]) -> list[Editor]:
    return [Editor(proposal, f"action{at}") for at, proposal in enumerate(proposals)]


def edited_actions(proposals: Sequence[Proposal], form: Mapping[str, str]) -> list[ActionData]:
    if actions := [editor.read(form) for editor in editors(proposals) if editor.name in form]:
        return actions
    raise InputError("Keep at least one action, or reject the proposal.")
