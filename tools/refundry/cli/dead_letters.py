"""`refundry ops dead-letters`: the records that a service could not use."""

import asyncio
import base64
import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from refundry.cli.options import DEFAULT_CONFIG, AsJson, Config

if TYPE_CHECKING:
    from refundry.contracts.dead_letters import DeadLetter
    from refundry.contracts.envelope import Event

app = typer.Typer(
    help="Records that were set aside. These commands go to Kafka, as its `admin` user.",
    no_args_is_help=True,
)

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="As `list` shows them.")]


@app.command("list")
def list_all(config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """List those of the last seven days, oldest first, replayed or not."""
    from refundry.admin.dead_letters import dead_letters
    from refundry.runtime.config.settings import load_settings

    async def read() -> list[dict[str, Any]]:
        return [_about(event) async for event in dead_letters(load_settings(config))]

    rows = sorted(asyncio.run(read()), key=lambda row: row["time"])
    for row in rows:
        line = f"{row['id']}  {row['time'][:19]}  {row['service']}, {row['shop']}: {row['cause']}"
        typer.echo(json.dumps(row) if as_json else _escaped(line))
    if not (rows or as_json):
        typer.echo("There are no dead letters.")


@app.command()
def show(ids: Ids, config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Show the record itself. It may hold what a customer wrote."""
    from refundry.admin.dead_letters import find
    from refundry.runtime.config.settings import load_settings

    for event in asyncio.run(find(load_settings(config), ids)):
        value = base64.b64decode(event.data.value_base64).decode(errors="backslashreplace")
        row = _about(event) | {"value": value}
        text = "\n".join(_escaped(f"{name:<13} {said}") for name, said in row.items())
        typer.echo(json.dumps(row) if as_json else text)


@app.command()
def replay(ids: Ids, config: Config = DEFAULT_CONFIG) -> None:
    """Publish the record again, unchanged, once its cause is mended. Safe to repeat."""
    from refundry.admin import dead_letters
    from refundry.runtime.config.settings import load_settings

    settings = load_settings(config)
    for event in asyncio.run(dead_letters.find(settings, ids)):
        asyncio.run(dead_letters.replay(settings, event.data))
        typer.echo(f"Replayed {dead_letters.short_id(event.data)} to {event.data.source_topic}.")


def _about(event: "Event[DeadLetter]") -> dict[str, Any]:
    from refundry.admin.dead_letters import short_id

    own = {"id": short_id(event.data), "time": event.time.isoformat(), "shop": event.shop}
    return own | event.data.model_dump(exclude={"value_base64"})


def _escaped(text: str) -> str:
    """Escapes control characters, so that a record cannot write on the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
