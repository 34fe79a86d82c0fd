"""`refundry demo`: starts the sandbox, plays scenario files, and reports."""

import secrets
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from refundry.contracts import topics
from refundry.contracts.disputes import DisputeBooked
from refundry.contracts.payouts import PayoutChanged
from refundry.contracts.topics import SERVICES
from refundry.sandbox.deployment import deployment
from refundry.sandbox.scenarios import report
from refundry.sandbox.scenarios.loading import load
from refundry.sandbox.scenarios.player import latest_transitions, play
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
) -> bool:
    """Returns whether every expectation held."""
    scripts = {
        f"shop{number}": load(source, backend) for number, source in enumerate(sources, start=1)
    }
    plans = {name: script.plan for name, script in scripts.items()}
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
        latest = await latest_transitions(system)
        outcomes = await system.topic(topics.OUTCOMES)
        booked: list[PayoutChanged | DisputeBooked] = [
            *await outcomes.read(PayoutChanged),
            *await outcomes.read(DisputeBooked),
        ]

    passed = sum(not performance.failures for performance in cast)
    books_agree = True
    if as_json:
        out.file.writelines(f"{line}\n" for line in report.json_lines(cast))
    else:
        report.show_cases(out, cast, latest)
        entries = [entry for outcome in booked for entry in outcome.entries]
        books_agree = report.show_ledger(out, entries, [m for p in cast for m in p.paid])
        out.print(f"{passed} of {len(cast)} scenarios passed.", highlight=False)
    for failure in report.failures(cast):
        aside.print(failure, style="red")
    return books_agree and passed == len(cast)
