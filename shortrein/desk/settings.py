"""`[replies]` in desk.toml."""

from pydantic import Field

from shortrein.core.frozen import Frozen


class ReplySettings(Frozen):
    max_chars: int = Field(1200, ge=100)
