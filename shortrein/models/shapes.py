"""Output types made at run time, so that a schema can list exactly the options that exist."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import Any, Literal

from pydantic import create_model

from shortrein.core.frozen import Frozen


def shape(name: str, /, **fields: Any) -> type[Any]:
    """An object with these fields, all required."""
    return create_model(name, __base__=Frozen, **fields)


def one_of(options: Iterable[str]) -> Any:
    return Literal[tuple(map(str, options))]


def any_of(shapes: Iterable[Any]) -> Any:
    return reduce(or_, shapes)
