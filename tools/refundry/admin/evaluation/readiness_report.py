"""Formats the result of an import: as text, as one JSON object, or as a CSV file of tickets."""

import csv
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import Any, TextIO

from refundry.admin.evaluation.past_tickets import Imported
from refundry.admin.evaluation.readiness import Assessed, Readiness
from refundry.admin.evaluation.report import found_text, known_text, share_text
from refundry.audit.csv_cells import escape_cell
from refundry.contracts.money import Money

_MOST_DISAGREEMENTS, _MOST_TICKETS = 20, 8
_SUMS = {
    "people_refunded": "People refunded, on all requests",
    "people_refunded_on_those": "  on those resolved alone",
    "people_refunded_after_returns": "    where Refundry would open a return",
    "refunded_alone": "Refundry would refund alone",
    "more_than_people": "  more than people did",
    "less_than_people": "  less than people did",
    "credit_and_goods_alone": "It would give in credit or goods",
    "proposed_to_a_person": "It would propose to a person",
}
_ALWAYS_SHOWN = ("people_refunded", "people_refunded_on_those", "refunded_alone")
_COLUMNS = (
    *("ticket", "asked_at", "subject", "order", "result", "needs_yes", "reasons", "action"),
    *("amount", "currency", "people", "people_refunded", "agrees"),
)
_ASSUMPTIONS = (
    "Every customer who is asked to confirm says yes. None answers any other question.",
    "People declined if the order shows nothing given by three days after the solve.",
    "Today's policy applies, with shadow taken as auto. Every payout succeeds.",
    "Orders are wound back to the ticket's day. Flags, disputes, tags and stock are today's.",
    (
        "Pauses, fraud warnings, earlier rejections, reused photos and the outside rule check stop"
        " nothing."
    ),
)


def readiness_json(readiness: Readiness, imported: Imported) -> dict[str, Any]:
    requests, blockers = readiness.requests, readiness.blockers()
    only = {reason: _blocked_by_one(blocked) for reason, blocked in blockers.items()}
    return {
        "tickets": len(requests) + len(imported.left_out),
        "requests": len(requests),
        "automated": sum(one.alone for one in requests),
        "automated_after_a_yes": sum(one.alone and one.needs_yes for one in requests),
        "results": dict(Counter(one.result for one in requests)),
        "compared": sum(one.agrees is not None for one in requests),
        "agreed": sum(one.agrees is True for one in requests),
        "money": {
            currency: {name: sums[name] for name in _SUMS}
            for currency, sums in readiness.money().items()
        },
        "blocked_by": {reason: len(blocked) for reason, blocked in blockers.items()},
        "blocked_only_by": {reason: count for reason, count in only.items() if count},
        "blocked_tickets": {
            reason: sorted(one.ticket_id for one in blocked) for reason, blocked in blockers.items()
        },
        "disagreements": [
            {
                "ticket_id": one.ticket_id,
                "people": known_text(one.known),
                "refundry": found_text(one.verdict),
            }
            for one in requests
            if one.known and one.agrees is False
        ],
        "left_out": dict(Counter(imported.left_out.values())),
        "gaps": imported.gaps,
        "assumptions": _ASSUMPTIONS,
    }


def readiness_text(readiness: Readiness, imported: Imported) -> Iterator[str]:
    report = readiness_json(readiness, imported)
    yield from _sentences("What was lacking", report["gaps"], after=[""])
    yield from _counts(report)
    for currency, sums in report["money"].items():
        yield f"\nMoney in {currency}"
        for name, title in _SUMS.items():
            if sums[name] or name in _ALWAYS_SHOWN:
                yield f"  {title:<40}{Money(minor=sums[name], currency=currency)!s:>18}"
    yield from _blockers(report)
    if disagreements := report["disagreements"]:
        yield "\nWhere Refundry would have acted alone, and differently"
    for one in disagreements[:_MOST_DISAGREEMENTS]:
        yield "  Ticket {ticket_id}. People: {people}. Refundry: {refundry}.".format_map(one)
    if (more := len(disagreements) - _MOST_DISAGREEMENTS) > 0:
        yield f"  And {more:,} more, which --details and --json list."
    if readiness.requests:
        yield from _sentences("\nThis assumes", report["assumptions"])
    yield ""


def write_details(readiness: Readiness, imported: Imported, out: TextIO) -> None:
    """Writes one row for each ticket. No cell can be taken for a formula."""
    rows = [_row(one) for one in readiness.requests]
    rows += [
        {"ticket": id_, "result": "left_out", "reasons": why}
        for id_, why in imported.left_out.items()
    ]
    writer = csv.DictWriter(out, _COLUMNS)
    writer.writeheader()
    for row in sorted(rows, key=lambda row: int(row["ticket"])):
        writer.writerow({k: escape_cell(str(v)) for k, v in row.items() if v is not None})


def _counts(report: dict[str, Any]) -> Iterator[str]:
    requests, alone, results = report["requests"], report["automated"], Counter(report["results"])
    lines = [
        ("Tickets", f"{report['tickets']:,}"),
        *((f"  {why}", f"{count:,}") for why, count in report["left_out"].items()),
        ("Solved requests", f"{requests:,}"),
        ("Would be resolved alone", share_text(alone, requests)),
        *((f"  {kind}", f"{results[kind]:,}") for kind in ("granted", "answered", "declined")),
        ("  only after the customer's yes", f"{report['automated_after_a_yes']:,}"),
        ("  as people did it", share_text(report["agreed"], report["compared"])),
        ("Would wait for the customer", share_text(results["asks_customer"], requests)),
        ("Would go to a person", share_text(results["needs_person"], requests)),
    ]
    return (f"{title:<41}{value}" for title, value in lines)


def _blockers(report: dict[str, Any]) -> Iterator[str]:
    if report["blocked_tickets"]:
        yield f"\n{'What blocks the rest':<26}{'Requests':>9}{'By this alone':>15}  Tickets"
    for reason, tickets in report["blocked_tickets"].items():
        shown, more = ", ".join(map(str, tickets[:_MOST_TICKETS])), len(tickets) - _MOST_TICKETS
        counts = f"{len(tickets):>9,}{report['blocked_only_by'].get(reason, 0):>15,}"
        yield f"  {reason:<24}{counts}  {shown}" + (f" and {more:,} more" if more > 0 else "")


def _blocked_by_one(requests: Sequence[Assessed]) -> int:
    return sum(len(one.verdict.reasons) == 1 for one in requests)


def _sentences(title: str, sentences: Sequence[str], after: Sequence[str] = ()) -> list[str]:
    items = (
        textwrap.fill(s, 98, initial_indent="  - ", subsequent_indent="    ") for s in sentences
    )
    return [title, *items, *after] if sentences else []


def _row(one: Assessed) -> dict[str, Any]:
    proposal, refunded = one.verdict.proposal, one.refunded_by_people
    words = {True: "yes", False: "no", None: None}
    return {
        "ticket": one.ticket_id,
        "asked_at": one.asked_at.astimezone(UTC).isoformat(timespec="seconds"),
        "subject": one.subject,
        "order": one.order,
        "result": one.result,
        "needs_yes": words[one.needs_yes if one.alone else None],
        "reasons": " ".join(one.verdict.reasons),
        "action": proposal and proposal.action,
        "amount": proposal and _number(proposal.amount),
        "currency": None if refunded is None else refunded.currency,
        "people": one.known and (one.known.action or one.known.decision),
        "people_refunded": None if refunded is None else _number(refunded),
        "agrees": words[one.agrees],
    }


def _number(amount: Money) -> str:
    return str(amount).removesuffix(f" {amount.currency}")
