"""Reads and writes intake's tables."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from refundry.contracts.operations import Receipt
from refundry.runtime.db.database import Sql


class StoredOperation(NamedTuple):
    """An operator's command and, once it has come, its receipt. Both are JSON."""

    shop: str
    request: str
    receipt: str | None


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
