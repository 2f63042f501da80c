"""Options that many commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

DeskFolder = Annotated[
    Path | None,
    Parameter(name="--desk", help="The desk's folder. Default: $SHORTREIN_DESK, else this folder."),
]
AsJson = Annotated[bool, Parameter(name="--json", negative="", help="Print JSON alone on standard output.")]
Flag = Annotated[bool, Parameter(negative="")]
