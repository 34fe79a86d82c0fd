"""Stores payouts and their entries. An entry and the outcome that reports it commit together."""

from refundry.contracts.particulars import Address
from refundry.contracts.payouts import ActionOrdered, PauseSet
from refundry.executor.payout import Payout
from refundry.runtime.database import Sql, Transaction
from refundry.runtime.logs import log


async def find(sql: Sql, payout_id: str, *, lock: bool = False) -> Payout | None:
    query = "SELECT body FROM payouts WHERE id = $1"
    body = await sql.fetchval(query + " FOR NO KEY UPDATE" if lock else query, payout_id)
    return Payout.model_validate_json(body) if body else None


async def has_room(sql: Sql, shop: str, command: ActionOrdered) -> bool:
    """The executor's own check, whatever was decided. The schema enforces the same two things."""
    return bool(
        await sql.fetchval(
            """
            SELECT NOT EXISTS (
                SELECT FROM payouts WHERE shop = $1 AND order_key = upper($2) AND NOT resolved
            ) AND NOT EXISTS (
                SELECT FROM unnest($3::text[], $4::bigint[]) AS share (payment_id, spare)
                WHERE refunded($1, upper($2), payment_id) > spare
            )
            """,
            shop,
            command.order,
            [share.payment_id for share in command.shares],
            [share.settled.minor - share.amount.minor for share in command.shares],
        )
    )


async def save(transaction: Transaction, shop: str, payout: Payout) -> None:
    command = payout.command
    await transaction.sql.execute(
        """
        WITH saved AS (
            INSERT INTO payouts VALUES ($1, $2, upper($3), $4, $5, $6, $7, $8, $9, $10, $11)
            ON CONFLICT (id) DO UPDATE SET resolved = $4, body = $5
        )
        INSERT INTO shares
        SELECT key, $2, $1, upper($3), payment_id, provider_id, $7, (amount ->> 'minor')::bigint,
            status, corrected_by IS NOT NULL, $12
        FROM jsonb_to_recordset($5::jsonb -> 'shares') AS share (
            key text, payment_id text, provider_id text, amount jsonb, status text,
            corrected_by text
        )
        ON CONFLICT (key) DO UPDATE
        SET (provider_id, minor, status, corrected, sent_at, changed_at) = (
            excluded.provider_id, excluded.minor, excluded.status, excluded.corrected, $12, now()
        )
        WHERE (shares.status, shares.minor, shares.provider_id)
            IS DISTINCT FROM (excluded.status, excluded.minor, excluded.provider_id)
        """,
        command.payout_id,
        shop,
        command.order,
        payout.status.resolved,
        payout.model_dump_json(),
        command.case_id,
        command.amount.currency,
        command.amount.minor,
        command.issued_at,
        command.payments,
        command.refunds_seen,
        payout.sent_at,
    )


def paying_queue(shop: str) -> str:
    return f"pay:{shop}"


async def report(
    transaction: Transaction, shop: str, payout: Payout, address: Address | None = None
) -> None:
    """Saves the payout, writes its new entries, publishes both, and queues what is to be sent."""
    if payout.is_ready:
        # An address lives only as long as the job that needs it.
        payload = address.model_dump_json() if address else ""
        transaction.enqueue(paying_queue(shop), payout.command.payout_id, payload)
    outcome = payout.outcome()
    await save(transaction, shop, payout)
    settled = {share.key: share.settled.minor for share in payout.shares}
    for entry in outcome.entries:
        await transaction.sql.execute(
            "INSERT INTO ledger VALUES ($1, $2, $3, upper($4), $5, "
            "$6, $7, $8, $9, $10, $11, $12, $13, now(), $14, $15)",
            entry.id,
            shop,
            outcome.payout_id,
            outcome.order,
            entry.payment_id,
            settled.get(entry.refund_key),
            entry.refund_key,
            entry.kind,
            entry.debit,
            entry.credit,
            entry.amount.currency,
            entry.amount.minor,
            entry.follows,
            entry.operator,
            entry.reason,
        )
    transaction.publish(shop, outcome)
    log.info(
        "payout_changed", case=outcome.case_id, payout=outcome.payout_id, status=outcome.status
    )


async def set_pause(transaction: Transaction, shop: str, pause: PauseSet) -> None:
    await transaction.sql.execute(
        """
        INSERT INTO pauses VALUES ($1, $2, $3)
        ON CONFLICT (shop) DO UPDATE SET paused = $2, sequence = $3 WHERE pauses.sequence < $3
        """,
        shop,
        pause.paused,
        pause.sequence,
    )


async def is_paused(sql: Sql, shop: str, command: ActionOrdered) -> bool:
    """A pause that the decision had already seen lifted does not count, even if we have not."""
    query = "SELECT paused FROM pauses WHERE shop = $1 AND sequence > $2"
    return bool(await sql.fetchval(query, shop, command.pause_seen))
