"""`[replies]` in desk.toml."""

from typing import Literal

from pydantic import Field

from shortrein.core.frozen import Frozen


class ReplySettings(Frozen):
    max_chars: int = Field(1200, ge=100)
    reword: Literal["never", "foreign", "always"] = "foreign"
    """When a model rewords a template reply. `foreign`: when the customer did not write in English."""
    unreviewed: tuple[str, ...] = ()
    """The categories whose model-written replies go out without a person reading them first."""
