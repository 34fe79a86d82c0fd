"""What several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.progress import Progress

    from refundry.audit.records import Records

DEFAULT_CONFIG = Path("refundry.toml")

Config = Annotated[
    Path, typer.Option("--config", "-c", envvar="REFUNDRY_CONFIG", help="The settings file.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines instead of text.")]
RecordsFile = Annotated[
    Path | None, typer.Argument(metavar="[FILE]", help="An export. Without it, Kafka is read.")
]
RecordsOption = Annotated[
    Path | None, typer.Option("--records", help="An export. Without it, Kafka is read.")
]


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


@contextmanager
def records_from(file: Path | None, config: Path) -> Iterator["Records"]:
    """The auditor's records, with a bar for each stage of reading them."""
    from refundry.audit.records import open_records

    with progress_bars() as bars:
        tasks = cache(bars.add_task)

        def show(doing: str, done: int, total: int) -> None:
            bars.update(tasks(doing), completed=done, total=total)

        with open_records(file, config, show) as records:
            yield records
