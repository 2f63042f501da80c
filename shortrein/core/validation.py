"""Validation failures in plain words."""

from collections.abc import Iterable, Mapping
from typing import Any


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """One line from pydantic's `errors()`, naming each field and what is wrong with it."""
    return "; ".join(_explain_one(error) for error in errors)


def _explain_one(error: Mapping[str, Any]) -> str:
    field = ".".join(str(part) for part in error["loc"])
    if error["type"] == "missing":
        return f"{field} is missing"
    if error["type"] == "extra_forbidden":
        return f"{field} is not a known name"
    message = str(error["msg"]).removeprefix("Value error, ")
    return f"{field}: {message}" if field else message
