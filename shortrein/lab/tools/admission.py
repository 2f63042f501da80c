"""What a new tool must show before it joins a catalogue."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shortrein.core.errors import InputError
from shortrein.core.rates import Rate
from shortrein.lab.page import Check
from shortrein.lab.settings import LabSettings
from shortrein.lab.tools.catalog import Catalog, without
from shortrein.lab.tools.lint import Description
from shortrein.lab.tools.selection import NO_TOOL, Chooser, Selection
from shortrein.tools.selector import claim_of

MIN_CASES = 5
MAX_MISROUTES = 0.2
NOTHING = "nothing"


@dataclass(frozen=True)
class Admission:
    new: str
    catalog: Catalog
    selections: Sequence[Selection]
    settings: LabSettings

    async def checks(self, chooser: Chooser) -> list[Check]:
        described = {entry.name: entry.description for entry in self.catalog}
        if self.new not in described:
            raise InputError(f"There is no tool {self.new!r} in the catalogue. Add it, then run this again.")
        neighbour = await chooser(claim_of(described[self.new]), without(self.catalog, self.new))
        confused = [{s.right, str(s.chosen)} for s in self.selections if self.new in (s.right, s.chosen)]
        rivals = sorted({neighbour, NO_TOOL}.union(*confused) - {self.new})
        return [
            self._sentence(neighbour, {name: Description.of(text) for name, text in described.items()}),
            *(check for rival in rivals for check in self._contest(rival)),
            self._room(),
            self._redundancy(),
        ]

    def _sentence(self, neighbour: str, described: dict[str, Description]) -> Check:
        need, own = "A sentence that separates it from its nearest neighbour", described[self.new]
        if neighbour == NO_TOOL:
            return Check(need=need, met=True, found="No other tool is near it.")
        if condition := own.hidden_condition:
            return Check(
                need=need, met=False, found=f"It turns on {condition!r}, which a request does not tell."
            )
        mutual = neighbour in own.points_to(described) and self.new in described[neighbour].points_to(
            described
        )
        found = (
            f"It and {neighbour} {'each' if mutual else 'must each'} name the other in a 'Not for' clause."
        )
        return Check(need=need, met=mutual, found=found)

    def _contest(self, rival: str) -> Iterator[Check]:
        for right, chosen in ((self.new, rival), (rival, self.new)):
            lost = Rate.of(s.chosen == chosen for s in self.selections if s.right == right)
            need = f"Requests for {right} do not go to {chosen}"
            if lost.total < MIN_CASES:
                yield Check(need=need, met=False, found=f"It has {lost.total} cases, and needs {MIN_CASES}.")
            else:
                met = lost.count <= MAX_MISROUTES * lost.total
                yield Check(need=need, met=met, found=f"{lost} do; the limit is {MAX_MISROUTES:.0%}.")

    def _room(self) -> Check:
        tokens, cap = sum(entry.tokens for entry in self.catalog), self.settings.token_cap
        return Check(need="Room in the token cap", met=tokens <= cap, found=f"About {tokens:,} of {cap:,}.")

    def _redundancy(self) -> Check:
        answer = self.settings.replaces.get(self.new)
        found = answer or f"Name a tool, or `{NOTHING}`, with --replaces or under [lab.replaces]."
        return Check(need="An answer to what it makes redundant", met=bool(answer), found=found)
