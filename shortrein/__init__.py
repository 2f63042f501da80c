"""All that a desk's code may import. Names load on first use, which keeps the command line quick."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shortrein._exports import *  # noqa: F403


def __getattr__(name: str) -> object:
    exports = None if name.startswith("_") and name != "__all__" else import_module("shortrein._exports")
    if exports is None or (name != "__all__" and name not in exports.__all__):
        raise AttributeError(f"module 'shortrein' has no attribute {name!r}")
    return getattr(exports, name)
