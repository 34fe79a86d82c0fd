"""Stores how far each poll has listed changed orders, and finds the cases that wait on them."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

from refundry.runtime.db.database import Sql

Poll = Literal["disputes", "returns"]

_WAITING_ON = """
    SELECT id FROM cases WHERE shop = $1 AND state = 'waiting' AND order_key IN (
        SELECT unnest($2::text[])
        UNION
        SELECT upper(body #>> '{facts,dispute,order}') FROM disputes WHERE shop = $1 AND NOT ended
    )
    UNION
    SELECT id FROM cases WHERE cardinality($3::text[]) > 0 AND shop = $1 AND state = 'waiting'
        AND EXISTS (
            SELECT FROM transitions,
                jsonb_path_query(record, '$.facts.order.payments[*].id') AS payment
            WHERE case_id = cases.id AND payment #>> '{}' = ANY ($3)
        )
"""


async def load_cursor(sql: Sql, shop: str, poll: Poll, basis: str) -> datetime | None:
    """Returns when the last finished poll began. None if there was none on this basis."""
    query = "SELECT listed_at FROM poll_cursors WHERE shop = $1 AND poll = $2 AND basis = $3"
    listed_at: datetime | None = await sql.fetchval(query, shop, poll, basis)
    return listed_at


async def save_cursor(sql: Sql, shop: str, poll: Poll, listed_at: datetime, basis: str) -> None:
    await sql.execute(
        "INSERT INTO poll_cursors VALUES ($1, $2, $3, $4) "
        "ON CONFLICT (shop, poll) DO UPDATE SET listed_at = $3, basis = $4",
        *(shop, poll, listed_at, basis),
    )


async def delete_cursor(sql: Sql, shop: str, poll: Poll) -> bool:
    """Forgets how far a poll has listed, and returns whether that was known."""
    delete = "DELETE FROM poll_cursors WHERE shop = $1 AND poll = $2 RETURNING true"
    return bool(await sql.fetchval(delete, shop, poll))


async def any_waiting_order(sql: Sql, shop: str) -> str | None:
    """Returns the order of a waiting case, chosen at random. None if no case waits on an order."""
    order: str | None = await sql.fetchval(
        "SELECT order_key FROM cases WHERE shop = $1 AND state = 'waiting' "
        "AND order_key IS NOT NULL ORDER BY random() LIMIT 1",
        shop,
    )
    return order


async def waiting_cases(sql: Sql, shop: str) -> list[str]:
    """Returns the ids of the cases that wait, for goods or for an answer."""
    rows = await sql.fetch("SELECT id FROM cases WHERE shop = $1 AND state = 'waiting'", shop)
    return [row["id"] for row in rows]


async def waiting_cases_on(
    sql: Sql, shop: str, orders: Collection[str], payments: Collection[str]
) -> list[str]:
    """Returns those of the waiting cases that are about these orders, or these payments.

    An order with an open dispute counts too: Shopify may not list it as changed.
    """
    rows = await sql.fetch(_WAITING_ON, shop, list(orders), list(payments))
    return [row["id"] for row in rows]
