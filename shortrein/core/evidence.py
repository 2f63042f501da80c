"""What tools find, the evidence that it becomes, and the draft reply that cites it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import ClassVar, Generic, Literal, Self, TypeAlias, TypeVar

from shortrein.core.values import Frozen

# What a tool or a worker returns. Finding nothing and failing are different values.


T_co = TypeVar("T_co", covariant=True)

Fault = Literal["timeout", "unavailable", "forbidden", "malformed", "budget", "cut_off", "error"]


@dataclass(frozen=True)
class Found(Generic[T_co]):
    """What a lookup found. Pass any other result on unchanged."""

    value: T_co
    kind: Literal["found"] = "found"


@dataclass(frozen=True)
class Nothing:
    """We looked everywhere it could be, and it is not there."""

    reason: str
    kind: Literal["nothing"] = "nothing"


@dataclass(frozen=True)
class Failed:
    """We could not look, or could not finish looking. It says nothing about what is there."""

    fault: Fault
    """`timeout`, `unavailable`, `forbidden`, `malformed`, `budget`, `cut_off` or `error`."""
    reason: str
    kind: Literal["failed"] = "failed"


Result: TypeAlias = Found[T_co] | Nothing | Failed
"""What every source, tool and worker returns."""


# Evidence, and citations of it.


class Citation(Frozen):
    source: str
    quote: str


class Evidence(Frozen):
    """Something a tool returned for this ticket, in words that a reply can cite."""

    source: str
    text: str
    at: datetime | date | None = None
    """When it happened or took effect, not when it was recorded."""
    topic: str = ""
    """Later evidence with the same source and topic supersedes it; a model is then not shown this one."""
    internal: bool = False
    """For staff only. The verifier refuses a reply that cites it."""

    def cite(self, quote: str | None = None) -> Citation:
        """A citation of `quote`, or of the whole text."""
        return Citation(source=self.source, quote=self.text if quote is None else quote)


class Record(Frozen):
    """Something that a customer can mean, such as an order, an invoice or a plan.

    Its first field is its id. The defaults suit a table's row; override them where they do not.
    """

    has_synonyms: ClassVar[bool] = False
    """Whether other words can mean it, as "jumper" means a sweater. A Visa is never a Mastercard."""

    @property
    def key(self) -> str:
        """Its id, as requests and actions store it."""
        return str(next(iter(vars(self).values())))

    @property
    def title(self) -> str:
        """What people call it: by default, its field `name`. Versions of one thing share a title."""
        return str(vars(self).get("name", ""))

    @property
    def codes(self) -> Sequence[str]:
        """The ids that a customer might type, its own first. By default `key`, unless that is its title."""
        return [] if self.key == self.title else [self.key]

    @property
    def traits(self) -> Mapping[str, str]:
        """The options in which its versions differ, such as size and colour."""
        return {}

    @property
    def hints(self) -> Sequence[str]:
        """Other words that tell it from its like: by default, its amounts and the months of its dates."""
        values = [value for value in vars(self).values() if isinstance(value, date | Decimal)]
        return [f"{value:%B}" if isinstance(value, date) else str(value) for value in values]

    @property
    def parts(self) -> Sequence["Record"]:
        """What it holds, a record for each unit. To name a part is to name the whole."""
        return ()

    def spellings(self, trait: str, beside: "Record | None" = None) -> Sequence[str]:
        """How people say this trait's value, perhaps by comparison with the version that they have."""
        return [self.traits[trait]]

    def facts(self) -> Sequence[Evidence]:
        """What a reply may say of it: by default, all its fields."""
        text = "; ".join(f"{name}: {value}" for name, value in vars(self).items() if value is not None)
        return [Evidence(source=f"{type(self).__name__.lower()} {self.key}", text=f"{text}.")]

    def __str__(self) -> str:
        return self.title or self.key


class Omitted(Record):
    """A worker that lists only some records returns this among them, so that a model is told."""

    note: str
    """A sentence: 40 older invoices are not listed."""


# A reply before it is verified.


class Statement(Frozen):
    """A sentence or two of a reply. Without citations it may hold no number, date, id or link."""

    text: str
    citations: tuple[Citation, ...] = ()
    computed: tuple[str, ...] = ()
    """Figures in the text that code worked out from the cited evidence."""


def say(text: str, *support: Evidence | Citation, computed: tuple[object, ...] = ()) -> Statement:
    """A statement and what supports it, without a template. Procedures usually use `Replies`."""
    citations = tuple(item.cite() if isinstance(item, Evidence) else item for item in support)
    return Statement(text=text, citations=citations, computed=tuple(str(figure) for figure in computed))


class Draft(Frozen):
    """A reply before it is checked."""

    statements: tuple[Statement, ...]
    greeting: str = ""
    signature: str = ""
    """The greeting and the signature are the desk's fixed words, and are not verified."""

    @classmethod
    def of(cls, *statements: Statement) -> Self:
        """A draft that says each thing once."""
        return cls(statements=tuple(dict.fromkeys(statements)))

    def adding(self, words: str | None) -> Self:
        """With a reviewer's own words before the signature."""
        return (
            self.model_copy(update={"statements": (*self.statements, Statement(text=words))})
            if words
            else self
        )

    @property
    def text(self) -> str:
        paragraphs = (self.greeting, *(statement.text for statement in self.statements), self.signature)
        return "\n\n".join(filter(None, paragraphs))

    @property
    def citations(self) -> tuple[Citation, ...]:
        return tuple(dict.fromkeys(cited for said in self.statements for cited in said.citations))
