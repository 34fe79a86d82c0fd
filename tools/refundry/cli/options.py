"""What several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("refundry.toml")

Config = Annotated[
    Path, typer.Option("--config", "-c", envvar="REFUNDRY_CONFIG", help="The settings file.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines instead of text.")]
