"""Stores how far each poll has listed changed orders, and finds the cases that wait on them."""

from datetime import datetime
from typing import Literal

from refundry.runtime.db.database import Sql

Poll = Literal["disputes", "returns"]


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


async def delete_cursor(sql: Sql, shop: str, poll: Poll) -> None:
    await sql.execute("DELETE FROM poll_cursors WHERE shop = $1 AND poll = $2", shop, poll)
