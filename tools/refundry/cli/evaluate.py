"""`refundry eval`: score a policy on cases with known outcomes, and gather such cases."""

import asyncio
import json
from contextlib import AsyncExitStack
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from refundry.cli.options import (
    DEFAULT_CONFIG,
    AsJson,
    Config,
    RecordsFile,
    records_from,
    stage_bars,
)
from refundry.contracts.documents import BadInput

if TYPE_CHECKING:
    from refundry.admin.evaluation.readiness import Readiness
    from refundry.runtime.config.settings import Settings

DEFAULT_CASES = Path("cases.jsonl")

CasesFile = Annotated[Path, typer.Option("--cases", help="The file that gains the cases.")]
OneShop = Annotated[str | None, typer.Option("--shop", help="Only this shop's.")]


class _RunsByDefault(TyperGroup):
    """A group of commands that takes `run` if none is named."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = args and args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if named else ["run", *args])


app = typer.Typer(
    cls=_RunsByDefault,
    help="Score a policy on cases with known outcomes. `refundry eval [CASES] [--policy FILE]` "
    "is short for `refundry eval run`.",
)


@app.command()
def run(
    cases: Annotated[
        Path | None, typer.Argument(metavar="[CASES]", help="Default: the set that is included.")
    ] = None,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: the preset that each case names.")
    ] = None,
    shop: OneShop = None,
    as_json: AsJson = False,
) -> None:
    """Score right decision, right rule, and asked for help when it should."""
    from refundry.admin.evaluation import report
    from refundry.admin.evaluation.cases import SHIPPED, read_cases
    from refundry.admin.evaluation.scoring import score
    from refundry.rules.terms import read_policy
    from refundry.runtime.config.settings import read_file

    if policy and not cases:
        raise BadInput("the included cases are about the presets; name a file of your own cases")
    terms = read_policy(read_file(policy), str(policy)) if policy else None
    with stage_bars() as progress:
        found = read_cases(cases or SHIPPED, progress)
        scores = score(((place, c) for place, c in found if shop in (None, c.shop)), terms)
    if not scores.cases:
        raise BadInput(f"{cases or SHIPPED}: holds no case" + (f" of {shop}" if shop else ""))
    lines = [json.dumps(report.scores_json(scores))] if as_json else report.scores_text(scores)
    typer.echo("\n".join(lines))
    raise typer.Exit(1 if scores.failures else 0)


@app.command()
def add(
    file: RecordsFile = None,
    cases: CasesFile = DEFAULT_CASES,
    shop: OneShop = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Add each approval, edit and rejection by a person as a case, once."""
    from refundry.admin.evaluation.cases import add_cases
    from refundry.admin.evaluation.reviews import reviewed_cases

    with records_from(file, config) as records:
        added = add_cases(cases, reviewed_cases(records, shop))
    typer.echo(_added(added, cases))


@app.command("import")
def import_(
    shop: Annotated[str, typer.Option(help="Its name in the settings.")],
    since: Annotated[str, typer.Option(metavar="DAY", help="The first day, like 2027-01-31.")],
    cases: CasesFile = DEFAULT_CASES,
    model: Annotated[bool, typer.Option(help="Read with the settings' model, if any.")] = True,
    as_json: AsJson = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Build cases from past Zendesk tickets, and report what could have been automated."""
    from refundry.admin.evaluation import report
    from refundry.admin.evaluation.cases import add_cases
    from refundry.runtime.config.settings import load_settings
    from refundry.runtime.telemetry.logs import configure_logging

    settings = load_settings(config)
    if shop not in settings.shops:
        raise settings.mistake("shops", f"there is no {shop}; there is {', '.join(settings.shops)}")
    start = _start_of(since, settings.shops[shop].time_zone)
    # A file that cannot take the cases is found out now, and not after an hour of reading.
    add_cases(cases, ())
    configure_logging("eval", "warning")
    readiness, left_out = asyncio.run(_assess(settings, shop, start, with_model=model))
    added = add_cases(cases, readiness.cases)
    if as_json:
        typer.echo(json.dumps(report.readiness_json(readiness, left_out) | {"added": added}))
    else:
        typer.echo("\n".join([*report.readiness_text(readiness, left_out), _added(added, cases)]))


async def _assess(
    settings: "Settings", shop: str, since: datetime, *, with_model: bool
) -> tuple["Readiness", dict[str, int]]:
    from refundry.admin.evaluation.past_tickets import PastTickets
    from refundry.admin.evaluation.readiness import assess
    from refundry.understanding.jobs.readers import open_model

    async with AsyncExitStack() as resources:
        folder = settings.file.parent
        model = await open_model(settings.model, folder, resources) if with_model else None
        tickets = await PastTickets.open(settings, shop, model, resources)
        with stage_bars() as progress:
            requests = await tickets.requests(since, progress)
    return assess(shop, requests), tickets.left_out


def _start_of(day: str, time_zone: str) -> datetime:
    from refundry.rules.days import start_of

    try:
        start = start_of(date.fromisoformat(day), time_zone)
    except (ValueError, OverflowError):
        raise BadInput(f"--since: {day} is not a day; write it like 2027-01-31") from None
    if start > datetime.now(UTC):
        raise BadInput(f"--since: {day} has not begun yet")
    return start


def _added(count: int, cases: Path) -> str:
    return f"Added {count:,} new {'case' if count == 1 else 'cases'} to {cases}."
