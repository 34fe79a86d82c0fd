"""`refundry zendesk`: makes what Refundry needs in a Zendesk account, and takes it back."""

import asyncio
from collections.abc import Awaitable
from contextlib import closing
from functools import partial
from typing import Annotated

import typer

from refundry.cli.options import DEFAULT_CONFIG, Config

app = typer.Typer(help="Set a Zendesk account up.", no_args_is_help=True)

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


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
    yes: Yes = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Create or mend the form, fields, groups, webhook, triggers, automation, macros and view.

    It shows its plan and asks first, and is safe to repeat. In shadow it changes no public form.
    The ids go into the settings file, and the webhook's signing secret into the folder of secrets.
    """
    from refundry.admin.unfinished import UnfinishedSettings
    from refundry.admin.zendesk.setup import set_up

    settings, agreed = UnfinishedSettings.load(config), partial(_agreed, yes)
    _carry_out(set_up(settings, approver or (), owner or (), typer.echo, agreed))


@app.command()
def undo(
    delete: Annotated[
        bool,
        typer.Option(
            "--delete", help="Delete the fields, forms and groups too. Tickets lose their values."
        ),
    ] = False,
    yes: Yes = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Take back what setup made, and put your own forms and groups back as they were.

    It shows its plan and asks first. Fields and forms are only switched off, and groups are kept,
    so that tickets keep their values.
    """
    from refundry.admin.unfinished import UnfinishedSettings
    from refundry.admin.zendesk.undo import undo_setup

    settings = UnfinishedSettings.load(config)
    _carry_out(undo_setup(settings, typer.echo, partial(_agreed, yes), deletes=delete))


def _agreed(yes: bool) -> bool:
    try:
        return yes or typer.confirm("Carry it out?")
    except typer.Abort:
        typer.echo()
        return False


def _carry_out(work: Awaitable[bool]) -> None:
    # Not `asyncio.run`, whose own handling of Ctrl-C would leave the question waiting.
    with closing(asyncio.new_event_loop()) as loop:
        done = loop.run_until_complete(work)
    if not done:
        typer.echo("Nothing was changed. To carry the plan out unasked, add --yes.", err=True)
        raise typer.Exit(1)
