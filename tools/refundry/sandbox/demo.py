"""`refundry demo`: starts the sandbox, plays scenario files, and reports."""

import json
import os
import secrets
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from rich.console import Console

from refundry.contracts.topics import SERVICES
from refundry.sandbox.deployment import Deployment, deployment
from refundry.sandbox.front_desk import shelf
from refundry.sandbox.front_desk.visit import Addresses, keep_open
from refundry.sandbox.scenarios import report
from refundry.sandbox.scenarios.loading import load
from refundry.sandbox.scenarios.player import Performance, latest_transitions, play
from refundry.sandbox.scenarios.transcript import show_transcript
from refundry.sandbox.servers.pair import servers


async def demo(
    sources: Sequence[str],
    *,
    backend: str | None = None,
    as_json: bool = False,
    replicas: int = 1,
    brokers: str | None = None,
    admin_url: str | None = None,
    export: Path | None = None,
    serve: bool = False,
) -> bool:
    """Returns whether every expectation held."""
    _forget_real_settings()
    scripts = {
        f"shop{number}": load(source, backend) for number, source in enumerate(sources, start=1)
    }
    plans = {name: script.plan for name, script in scripts.items()}
    if serve:
        plans[shelf.SHOP] = shelf.plan(backend)
    # On servers that are not ours alone, a name of our own keeps us out of anyone's data.
    namespace = f"sandbox_{secrets.token_hex(4)}" if brokers or admin_url else "refundry"
    out, aside = Console(), Console(stderr=True, markup=False, highlight=False, soft_wrap=True)

    if not out.is_terminal:
        out.width = max(out.width, 140)

    def progress(message: str) -> None:
        aside.print(message, style="dim")

    async with (
        servers(progress, brokers, admin_url) as pair,
        deployment(pair, plans, namespace, replicas=dict.fromkeys(SERVICES, replicas)) as system,
    ):
        progress(f"Starting {', '.join(SERVICES)}")
        await system.start()
        cast = await play(system, scripts, progress)
        if export:
            await system.export(export)
            progress(f"Wrote records.jsonl and public.pem to {export}")
        passed = await _report(system, cast, out, aside, as_json=as_json)
        if serve:
            await keep_open(system, partial(_announce, out, as_json=as_json))
            progress("Stopping")
    return passed


def _forget_real_settings() -> None:
    """The environment overrides any settings, and could point the sandbox at a real deployment."""
    for name in list(os.environ):
        if name.upper().startswith("REFUNDRY_") and name != "REFUNDRY_CACHE":
            del os.environ[name]


async def _report(
    system: Deployment, cast: Sequence[Performance], out: Console, aside: Console, *, as_json: bool
) -> bool:
    passed = sum(not performance.failures for performance in cast)
    books_agree = True
    if as_json:
        out.file.writelines(f"{line}\n" for line in report.json_lines(cast))
    else:
        entries = await system.ledger()
        report.show_cases(out, cast, await latest_transitions(system))
        for ticket in (ticket for p in cast if p.scenario.show for ticket in p.tickets):
            await show_transcript(out, system, ticket)
        books_agree = report.show_ledger(out, entries, [m for p in cast for m in p.paid])
        out.print(f"{passed} of {len(cast)} scenarios passed.", highlight=False)
    for failure in report.failures(cast):
        aside.print(failure, style="red")
    return books_agree and passed == len(cast)


def _announce(out: Console, addresses: Addresses, *, as_json: bool) -> None:
    lines = [
        "",
        f"Help desk  {addresses.help_desk}  Write as a customer, click as an approver.",
        f"Console    {addresses.console}  Sign in with {addresses.token}",
        "The sandbox runs until you press Ctrl-C.",
    ]
    out.out(json.dumps(asdict(addresses)) if as_json else "\n".join(lines), highlight=False)
