"""For the tests of your own desk."""

from shortrein.testing.scripted import ScriptedModel
from shortrein.testing.trying import try_ticket

__all__ = ["ScriptedModel", "try_ticket"]
