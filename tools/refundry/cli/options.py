"""What several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.progress import Progress

DEFAULT_CONFIG = Path("refundry.toml")

Config = Annotated[
    Path, typer.Option("--config", "-c", envvar="REFUNDRY_CONFIG", help="The settings file.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines instead of text.")]


def progress_bars() -> "Progress":
    """On standard error, and only if a person is watching it."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
