"""For the tests of your own desk."""

from shortrein.testing.conformance import check_tool, desk_tool
from shortrein.testing.scripted import ScriptedModel
from shortrein.testing.trying import try_ticket

__all__ = ["ScriptedModel", "check_tool", "desk_tool", "try_ticket"]
