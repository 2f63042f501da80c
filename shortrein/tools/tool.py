"""A tool: one read-only way of finding things, with its contract and the source behind it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from inspect import Parameter, signature
from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args, get_origin, get_type_hints

from pydantic import BaseModel, JsonValue, create_model

from shortrein.core.errors import DeskError
from shortrein.core.evidence import Evidence, Failed, Fault, Found, Record, Result
from shortrein.core.values import Frozen

# What a tool promises, beyond its schemas. All of it is hashed into the bundle.


class Contract(Frozen):
    """What a tool promises, beyond its types. `@tool` writes one for you."""

    version: int
    """Raise it when the tool's types or any of these fields change."""
    scope: Literal["customer", "public"]
    """A `customer` tool is never called for a sender whom the desk has not identified."""
    addressing: str
    """How things are named: our ids and the provider's."""
    ordering: str
    paging: str = "One page; nothing is left out."
    time: str = "Results carry no times."
    """Which times are of the event, and which of its recording."""
    freshness: str = "Read at the time of the call."
    permissions: str = "Read-only."
    errors: tuple[Fault, ...] = ("timeout", "unavailable", "forbidden", "malformed", "cut_off")
    remote: bool = False
    """Whether a call costs money or time. Such a call is journalled, and not repeated after a crash."""


# What stands behind a tool.


class Source(ABC):
    """A tool finds the sources among its attributes, so they reach the bundle and `doctor` unasked."""

    @abstractmethod
    def describe(self) -> JsonValue:
        """All about it that decides behaviour. No secrets, no paths, no hosts."""

    def health(self) -> Failed | None:
        """Why it cannot be used now; None if it can. It may block."""
        return None


# A tool: one read-only way of finding things.


A = TypeVar("A", bound=BaseModel)
R = TypeVar("R", bound=BaseModel)
Held = TypeVar("Held", bound=Record)


@dataclass(frozen=True)
class Scope:
    """Whose data may be read. The engine sets it from the sender, and no ticket can choose it."""

    customer: str | None
    words: str = field(default="", compare=False, repr=False)
    """The conversation so far. A customer may have too many records to list, and this tells which matter."""


class Tool(ABC, Generic[A, R]):
    """Subclass this for a tool with pages or a result of its own shape. Otherwise use `@tool`.

    Set `name`, `description`, `contract`, and the pydantic models `args` and `result`.
    """

    name: ClassVar[str]
    description: ClassVar[str]
    contract: ClassVar[Contract]
    args: type[A]
    result: type[R]

    @abstractmethod
    def run(self, args: A, scope: Scope) -> Result[R]:
        """It may block; it runs on a thread."""

    @abstractmethod
    def evidence(self, value: R) -> Iterable[Evidence]:
        """What a reply may cite from this result."""

    def is_search(self, args: A) -> bool:
        """Searches have a small budget; pages and fetches by id have a larger one."""
        return True

    def is_heavy(self, args: A) -> bool:
        """Whether it computes at length. Such calls take turns, and each is timed from its own start."""
        return False

    def next_page(self, args: A, value: R) -> A | None:
        """The arguments that fetch more of this result, if more exists."""
        return None

    def for_question(self, question: str) -> A | None:
        """Arguments that look into an open question, if this tool can without a language model."""
        return None

    def content(self) -> JsonValue:
        """What stands behind the tool and decides behaviour, such as documents or a mapping."""
        return {name: source.describe() for name, source in self._sources().items()}

    def health(self) -> Failed | None:
        """Why the tool cannot answer now; None if it can. It may block."""
        return next(filter(None, (source.health() for source in self._sources().values())), None)

    def entry(self) -> dict[str, JsonValue]:
        """The tool as the catalogue lists it."""
        return {
            "name": self.name,
            "description": " ".join(self.description.split()),
            "args": self.args.model_json_schema(),
            "result": self.result.model_json_schema(),
            "contract": self.contract.model_dump(mode="json"),
        }

    def _sources(self) -> dict[str, Source]:
        return {name: held for name, held in vars(self).items() if isinstance(held, Source)}


class Records(Frozen, Generic[Held]):
    """What a tool that `@tool` made returns."""

    records: tuple[Held, ...]


class FunctionTool(Tool[Any, Records[Held]], Generic[Held]):
    """What `@tool` makes. It is built from its function's sources, in their order."""

    sources: ClassVar[Mapping[str, type[Source]]]

    def __init__(self, *given: Source) -> None:
        if len(given) != len(self.sources):
            raise DeskError(f"Build the tool with its sources: {self.name}({', '.join(self.sources)}).")
        vars(self).update(zip(self.sources, given, strict=True))

    def evidence(self, value: Records[Held]) -> Iterable[Evidence]:
        return (fact for record in value.records for fact in record.facts())


def tool(
    scope: Literal["customer", "public"], *, version: int = 1, remote: bool = False, search: bool = False
) -> Callable[[Callable[..., Result[list[Held]]]], type[FunctionTool[Held]]]:
    """Makes a tool of a function that returns `Result[list[SomeRecord]]`. Its docstring is the description.

    A `Scope` parameter is the engine's to supply. Those that are sources, such as a `Warehouse`, are given
    when the desk is built: `get_invoices(books)`. The others are its arguments: annotate each with
    `FromSlot` or `FromWords`.

    scope: a "customer" tool is never called for an unknown sender. A "public" one serves anybody.
    version: raise it when the arguments or the record's fields change.
    remote: a call costs time or money, so its answer is stored, and it is not repeated after a crash.
    search: it counts against `budget.searches`, and not the larger `budget.fetches`.
    """

    def define(function: Callable[..., Result[list[Held]]]) -> type[FunctionTool[Held]]:
        hints, parameters = get_type_hints(function, include_extras=True), signature(function).parameters
        held = _held_by(function.__name__, hints.get("return"))
        if bare := [name for name in parameters if name not in hints]:
            raise DeskError(f"The tool {function.__name__} gives no type for {bare[0]}. Annotate it.")
        classes = {name: hints[name] for name in parameters if get_origin(hints[name]) is None}
        given = {name: kind for name, kind in classes.items() if issubclass(kind, Source)}
        scopes = [name for name, kind in classes.items() if kind is Scope]
        fields: dict[str, Any] = {
            name: (hints[name], ... if each.default is Parameter.empty else each.default)
            for name, each in parameters.items()
            if name not in (*given, *scopes)
        }

        class Made(FunctionTool[Held]):
            name, description, sources = function.__name__, function.__doc__ or "", given
            contract = Contract(
                version=version,
                scope=scope,
                addressing="By id.",
                ordering="As the source has them.",
                remote=remote,
            )
            args, result = create_model(function.__name__, __base__=Frozen, **fields), Records[held]  # type: ignore[valid-type]

            def run(self, args: BaseModel, scope: Scope) -> Result[Records[Held]]:
                found = function(**vars(self), **dict.fromkeys(scopes, scope), **dict(args))
                return Found(self.result(records=tuple(found.value))) if isinstance(found, Found) else found

            def is_search(self, args: BaseModel) -> bool:
                return search

        return Made

    return define


def _held_by(name: str, returned: Any) -> Any:
    held = returned
    for _ in range(3):  # Found[list[held]] | Nothing | Failed
        held = next(iter(get_args(held)), None)
    if not (isinstance(held, type) and issubclass(held, Record)):
        raise DeskError(f"The tool {name} must be annotated as returning Result[list[SomeRecord]].")
    return held
