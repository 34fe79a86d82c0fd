"""Links customers to their random ids again, and erases again those who were erased."""

from collections import defaultdict
from datetime import datetime

from refundry.admin.rebuild.gap import Events, of_type
from refundry.contracts.decisions import CaseMoved, OperationDone
from refundry.contracts.operations import OperationAsked
from refundry.contracts.tickets import Reading, TicketRead
from refundry.decision.store import customers
from refundry.runtime.db.database import Sql

_LINK = "INSERT INTO customers SELECT $1, unnest($2::text[]), $3 ON CONFLICT DO NOTHING"


async def rebuild_customers(sql: Sql, decisions: Events, unread: Events) -> list[str]:
    """Links and erases customers again. Returns the cases that paid someone who never wrote.

    A request has the sender's fingerprint, and the transition that follows it has their id.
    """
    senders: dict[tuple[str, datetime], str | None] = {}
    moves = [event.data for event in of_type(decisions, CaseMoved)]
    for moved in moves:
        claim = moved.facts.claim
        senders.setdefault((moved.case_id, claim.last_asked_at), claim.sender)
    erasures = {
        (event.shop, event.data.operation_id): event.time
        for event in of_type(decisions, OperationDone)
        if event.data.erasure and event.data.erasure.erased
    }

    # Each is a time, a shop, some fingerprints, and their id, or None to erase them.
    steps: list[tuple[datetime, str, list[str], str | None]] = []
    for request in of_type(unread, TicketRead):
        news = request.data
        fingerprints = list(filter(None, (news.requester_before, news.requester)))
        steps += [
            (request.time, request.shop, fingerprints, sender)
            for entry in news.entries
            if isinstance(entry, Reading) and (sender := senders.get((news.case_id, entry.at)))
        ]
    steps += [
        (at, asked.shop, list(asked.data.customer), None)
        for asked in of_type(unread, OperationAsked)
        if (at := erasures.get((asked.shop, asked.data.operation_id)))
    ]
    erased = set()
    for _, shop, fingerprints, sender in sorted(steps, key=lambda step: step[0]):
        if sender is None:
            ids = await customers.ids_of(sql, shop, fingerprints)
            await customers.unlink(sql, ids)
            erased.update(ids)
        elif sender not in erased:
            await sql.execute(_LINK, shop, fingerprints, sender)

    paid = defaultdict(list)
    for moved in moves:
        if moved.payout_id and moved.facts.payer:
            paid[moved.facts.payer].append(moved.case_id)
    rows = await sql.fetch("SELECT id::text FROM customers WHERE id = ANY ($1)", list(paid))
    unlinked = paid.keys() - erased - {row["id"] for row in rows}
    return sorted(case_id for payer in unlinked for case_id in paid[payer])
