"""`refundry zendesk setup`: makes what Refundry needs in a Zendesk account."""

import asyncio
from contextlib import closing
from typing import Annotated

import typer

from refundry.cli.options import DEFAULT_CONFIG, Config

app = typer.Typer(help="Set a Zendesk account up.", no_args_is_help=True)


@app.command()
def setup(
    approver: Annotated[
        list[str] | None,
        typer.Option(metavar="EMAIL", help="Add this agent to the review group. Can be repeated."),
    ] = None,
    owner: Annotated[
        list[str] | None,
        typer.Option(metavar="EMAIL", help="Add this agent to the owners. Can be repeated."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Create or mend the form, fields, groups, webhook, triggers, automation, macros and view.

    It shows its plan and asks first, touches nothing else, and is safe to repeat. The ids go into
    the settings file, and the webhook's signing secret into the folder of secrets.
    """
    from refundry.admin.unfinished import UnfinishedSettings
    from refundry.admin.zendesk.setup import set_up

    def agreed() -> bool:
        try:
            return yes or typer.confirm("Carry it out?")
        except typer.Abort:
            typer.echo()
            return False

    settings = UnfinishedSettings.load(config)
    # Not `asyncio.run`, whose own handling of Ctrl-C would leave the question waiting.
    with closing(asyncio.new_event_loop()) as loop:
        work = set_up(settings, approver or (), owner or (), typer.echo, agreed)
        done = loop.run_until_complete(work)
    if not done:
        typer.echo("Nothing was changed. To carry the plan out unasked, add --yes.", err=True)
        raise typer.Exit(1)
