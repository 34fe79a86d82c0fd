"""Shows how the scenarios went: as tables for a person, or as JSON Lines for a program."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from refundry.contracts.decisions import CaseMoved
from refundry.contracts.money import Money
from refundry.contracts.payouts import EntryKind, LedgerAccount, LedgerEntry
from refundry.sandbox.scenarios.player import ScenarioRun, Transition


def json_lines(runs: Sequence[ScenarioRun]) -> Iterator[str]:
    for run in runs:
        observed = [dataclasses.asdict(seen) for seen in run.observed]
        name, passed = run.scenario.name, not run.failures
        yield json.dumps({"name": name, "passed": passed, "observed": observed})


def failures(runs: Sequence[ScenarioRun]) -> Iterator[str]:
    for run in runs:
        for failure in run.failures:
            yield f"{run.loaded.source}: {run.scenario.name}: {failure}"


def show_cases(
    console: Console, runs: Sequence[ScenarioRun], latest: Mapping[int, Transition]
) -> None:
    table = Table(
        Column("Ticket", no_wrap=True),
        Column("Scenario", overflow="fold"),
        Column("Outcome", no_wrap=True),
        Column("Rule", no_wrap=True),
        Column("Money", justify="right", no_wrap=True),
        show_edge=False,
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    for run in runs:
        ticket = run.tickets[-1] if run.tickets else None
        case = latest.get(ticket.id) if ticket else None
        outcome = Text(case.state if case else "untouched")
        for reason in case.reasons if case else ():
            outcome.append(f"\n {reason}", "dim")
        mark = ("FAIL", "bold red") if run.failures else ("ok", "green")
        table.add_row(
            Text.assemble(f"{ticket.id if ticket else '-'} ", mark),
            Text(run.scenario.name),
            outcome,
            case.rule if isinstance(case, CaseMoved) else None,
            "\n".join(map(str, run.paid)),
        )
    console.print(table)


def show_ledger(console: Console, entries: Sequence[LedgerEntry], paid: Sequence[Money]) -> bool:
    """Prints the ledger's balances. Returns whether it agrees with the simulated provider."""
    amounts = [Column(name, justify="right") for name in ("Debits", "Credits", "Balance")]
    table = Table("Ledger account", *amounts, box=box.SIMPLE_HEAD, pad_edge=False)
    agrees = True
    for currency in sorted({amount.currency for amount in [*paid, *(e.amount for e in entries)]}):
        ours = [entry for entry in entries if entry.amount.currency == currency]
        for account in LedgerAccount:
            debits = Money.total((e.amount for e in ours if e.debit is account), currency)
            credits_ = Money.total((e.amount for e in ours if e.credit is account), currency)
            balance = f"{debits.major - credits_.major} {currency}"
            if debits or credits_:
                table.add_row(account, str(debits), str(credits_), balance)
        refunded = sum(
            e.amount.minor
            * ((e.credit is LedgerAccount.PROVIDER) - (e.debit is LedgerAccount.PROVIDER))
            for e in ours
            if e.kind is not EntryKind.DISPUTE
        )
        agrees = agrees and refunded == sum(m.minor for m in paid if m.currency == currency)
    console.print(table)
    kinds = Counter(entry.kind for entry in entries)
    counts = ", ".join(f"{kinds[kind]} {kind}" for kind in EntryKind if kinds[kind]) or "none"
    verdict = "agrees with" if agrees else "DOES NOT AGREE WITH"
    console.print(f"Entries: {counts}. The ledger {verdict} the provider.", highlight=False)
    return agrees
