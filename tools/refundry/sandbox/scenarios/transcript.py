"""Prints one ticket's conversation, with what each service published along the way."""

import json
from collections.abc import Iterator
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from refundry.contracts import topics
from refundry.contracts.codes import Trigger
from refundry.contracts.decisions import CaseMoved
from refundry.contracts.envelope import Event, Payload
from refundry.contracts.labels import LabelChanged
from refundry.contracts.payouts import PayoutChanged
from refundry.contracts.tickets import Message, Reading, TicketRead, TicketUpdated
from refundry.sandbox.deployment import Deployment
from refundry.sandbox.simulators.zendesk.account import Json, SimulatedTicket
from refundry.sandbox.simulators.zendesk.comments import as_displayed

Row = tuple[str, Text]

_TOPICS = (topics.TICKETS, topics.REQUESTS, topics.DECISIONS, topics.OUTCOMES)
_PARTS_OF_A_READING = ("order", "intent", "reason", "remedy", "phrase", "language")
_WIDTH = 100


async def show_transcript(console: Console, system: Deployment, ticket: SimulatedTicket) -> None:
    events = [event for topic in _TOPICS for event in await (await system.topic(topic)).events()]
    cases = {e.subject for e in events if getattr(e.data, "ticket_id", None) == ticket.id}
    published = _by_audit([event for event in events if event.subject in cases])
    table = Table(Column(style="bold", no_wrap=True), Column(overflow="fold"), box=None)
    table.show_header, table.pad_edge = False, False
    for position, audit in enumerate(ticket.audits, start=1):
        for row in (*_comments(system, audit), *published.get(position, ())):
            table.add_row(*row)
    subject = ticket.properties.get("subject")
    console.print(Text(f"Ticket {ticket.id}: {subject}\n", "bold"), table, width=_WIDTH)
    console.print()


def _comments(system: Deployment, audit: Json) -> Iterator[Row]:
    author = system.zendesk.account.users[audit["author_id"]]
    for comment in (event for event in audit["events"] if event["type"] == "Comment"):
        words = Text(as_displayed(comment["html_body"]) + "\n")
        if author is system.zendesk.refundry:
            yield "notifier" if comment["public"] else "notifier (note)", words
            continue
        yield "customer" if author.role == "end-user" else "agent", words
        sent = {"plain_body": comment["plain_body"]} | {
            key: value for key, value in audit["metadata"].items() if key.startswith("flags")
        }
        yield "Zendesk", Text(json.dumps(sent, ensure_ascii=False), "dim")


def _by_audit(events: list[Event[Any]]) -> dict[int, list[Row]]:
    """Groups the published events under the last audit that intake had passed on by then."""
    rows: dict[int, list[Row]] = {}
    position = 1
    for event in sorted(events, key=lambda event: event.time):
        if isinstance(event.data, TicketUpdated) and event.data.entries:
            position = event.data.entries[-1].position
        service = event.source.rpartition("/")[2]
        rows.setdefault(position, []).extend(
            (service, Text(s, "cyan")) for s in _describe(event.data)
        )
    return {position: [*found, ("", Text())] for position, found in rows.items()}


def _describe(data: Payload) -> Iterator[str]:
    if isinstance(data, TicketUpdated):
        for message in (entry for entry in data.entries if isinstance(entry, Message)):
            doubt = "doubted" if message.flagged else "trusted"
            about = f", in answer to {', '.join(message.asked.about)}" if message.asked else ""
            yield f"passed on a message from a {doubt} sender{about}"
    elif isinstance(data, TicketRead):
        for reading in (entry for entry in data.entries if isinstance(entry, Reading)):
            parts = ((part, getattr(reading, part)) for part in _PARTS_OF_A_READING)
            yield f"read {', '.join(f'{k} {v}' for k, v in parts if v) or 'nothing'}"
    elif isinstance(data, CaseMoved):
        if data.trigger is Trigger.LABEL:
            return
        why = ", ".join(filter(None, (data.rule, *data.reasons)))
        yield f"moved the case to {data.state}" + (f" ({why})" if why else "")
    elif isinstance(data, LabelChanged):
        yield f"label {data.status}" + (f"; it cost {data.cost}" if data.cost else "")
    elif isinstance(data, PayoutChanged):
        booked = ", ".join(f"{entry.kind} {entry.amount}" for entry in data.entries)
        yield f"{data.action} {data.status}" + (f"; in the ledger: {booked}" if booked else "")
