"""Reads and writes the pause that a rebuild leaves on a shop."""

from refundry.contracts.operations import Pause
from refundry.runtime.db.database import Sql


async def mark_pause_recorded(sql: Sql, shop: str, sequence: int) -> bool:
    """Gives a rebuild's pause its record's number. Returns False if no pause lacked one."""
    update = """
        UPDATE shops SET pause_unrecorded = false, pause_sequence = $2
        WHERE id = $1 AND pause_unrecorded RETURNING true
    """
    return bool(await sql.fetchval(update, shop, sequence))


async def was_ordered_after(sql: Sql, shop: str, sequence: int, operation_id: str) -> bool:
    """Says whether an operator's command came after the shop's record with this number."""
    query = """
        SELECT true FROM shop_records
        WHERE shop = $1 AND sequence > $2 AND record ->> 'operation_id' = $3
    """
    return bool(await sql.fetchval(query, shop, sequence, operation_id))


async def save_pause(sql: Sql, shop: str, pause: Pause) -> None:
    await sql.execute("UPDATE shops SET pause = $2 WHERE id = $1", shop, pause.model_dump_json())
