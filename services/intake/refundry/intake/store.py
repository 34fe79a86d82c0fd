"""Reads and writes intake's tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from refundry.contracts.operations import Receipt
from refundry.runtime.db.changes import Rows
from refundry.runtime.db.database import Sql, Transaction


class TicketRow(NamedTuple):
    """A count of a ticket's audits that were passed on. Its twin is in `0003_steps.sql`."""

    id: int
    read_before: int
    read_through: int


@dataclass
class IntakeRows(Rows):
    sql_type = "intake_rows"

    tickets: list[TicketRow] = field(default_factory=list)


class StoredOperation(NamedTuple):
    """An operator's command and, once it has come, its receipt. Both are JSON."""

    shop: str
    request: str
    receipt: str | None


async def audits_passed_on(sql: Sql, tickets: list[int]) -> list[int]:
    """Returns how many of each ticket's audits have been passed on."""
    rows = await sql.fetch("SELECT id, read_through FROM tickets WHERE id = ANY ($1)", tickets)
    known = {row["id"]: row["read_through"] for row in rows}
    return [known.get(ticket, 0) for ticket in tickets]


def advance(transaction: Transaction, ticket: TicketRow) -> None:
    """Stores how far a ticket was read. The commit fails if another replica read it meanwhile."""
    transaction.rows(IntakeRows).tickets.append(ticket)


async def chat_messages_passed_on(sql: Sql, ticket_id: int) -> int | None:
    """Returns how many of a chat's messages have been passed on, or None if the chat is new."""
    query = "SELECT read_through FROM chats WHERE ticket_id = $1"
    count: int | None = await sql.fetchval(query, ticket_id)
    return count


async def advance_chat(sql: Sql, ticket_id: int, read_through: int) -> None:
    await sql.execute(
        "INSERT INTO chats VALUES ($1, $2) ON CONFLICT (ticket_id) DO UPDATE SET read_through = $2",
        ticket_id,
        read_through,
    )


async def add_operation(sql: Sql, operation_id: str, shop: str, request: str) -> bool:
    """Stores an operator's command. Returns False, and changes nothing, if its id is taken."""
    add = "INSERT INTO operations VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING true"
    return bool(await sql.fetchval(add, operation_id, shop, request))


async def load_operation(sql: Sql, operation_id: str) -> StoredOperation:
    """Returns the command with this id, which must exist."""
    query = "SELECT shop, request, receipt FROM operations WHERE id = $1"
    (row,) = await sql.fetch(query, operation_id)
    return StoredOperation(*row)


async def save_receipt(sql: Sql, receipt: Receipt) -> None:
    """Stores the receipt beside the command that it answers."""
    update = "UPDATE operations SET receipt = $2 WHERE id = $1"
    await sql.execute(update, receipt.operation_id, receipt.model_dump_json())


async def register_brands(sql: Sql, brand_ids: Sequence[int]) -> dict[int | None, datetime]:
    """Returns when each brand was first served. That is kept for good, so no restart moves it."""
    rows = await sql.fetch(
        "INSERT INTO brands SELECT unnest($1::bigint[]) ORDER BY 1 "
        "ON CONFLICT (id) DO UPDATE SET id = brands.id RETURNING id, switched_on_at",
        brand_ids,
    )
    return {row["id"]: row["switched_on_at"] for row in rows}


async def load_catch_up_cursor(sql: Sql) -> str | None:
    """Returns how far Zendesk's export of changed tickets has been read."""
    cursor: str | None = await sql.fetchval("SELECT cursor FROM catch_up")
    return cursor


async def save_catch_up_cursor(sql: Sql, cursor: str | None) -> None:
    await sql.execute("UPDATE catch_up SET cursor = $1", cursor)
