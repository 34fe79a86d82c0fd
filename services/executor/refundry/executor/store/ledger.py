"""Stores payouts and their entries. An entry and the outcome that reports it commit together."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

from refundry.contracts.payouts import ActionOrdered
from refundry.contracts.personal_data import Address
from refundry.executor.domain.payout import Payout
from refundry.runtime.db.database import Sql, Transaction
from refundry.runtime.db.writes import Write

_SAVE_PAYOUTS = Write("""
    INSERT INTO payouts SELECT id, shop, order_key, resolved, body, case_id, currency, minor, at,
        ARRAY(SELECT jsonb_array_elements_text(body #> '{command,payments}')),
        ARRAY(SELECT jsonb_array_elements_text(body #> '{command,refunds_seen}'))
    FROM unnest(
        $1::text[], $2::text[], $3::text[], $4::bool[], $5::text[]::jsonb[], $6::text[],
        $7::text[], $8::bigint[], $9::timestamptz[]
    ) AS given (id, shop, order_key, resolved, body, case_id, currency, minor, at)
    ON CONFLICT (id) DO UPDATE SET resolved = excluded.resolved, body = excluded.body
""")
_SAVE_SHARES = Write("""
    INSERT INTO shares SELECT * FROM unnest(
        $1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[],
        $8::bigint[], $9::text[], $10::bool[], $11::timestamptz[]
    )
    ON CONFLICT (key) DO UPDATE
    SET (provider_id, minor, status, corrected, sent_at, changed_at) = (
        excluded.provider_id, excluded.minor, excluded.status, excluded.corrected,
        excluded.sent_at, now()
    )
    WHERE (shares.status, shares.minor, shares.provider_id)
        IS DISTINCT FROM (excluded.status, excluded.minor, excluded.provider_id)
""")
_ENTER = Write("""
    INSERT INTO ledger (id, shop, payout_id, order_key, payment_id, settled, refund_key, kind,
        debit, credit, currency, minor, follows, operator, reason)
    SELECT * FROM unnest(
        $1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::bigint[], $7::text[],
        $8::text[], $9::text[], $10::text[], $11::text[], $12::bigint[], $13::text[], $14::text[],
        $15::text[]
    )
""")
_HAS_ROOM = """
    SELECT NOT EXISTS (
        SELECT FROM payouts WHERE shop = asked.shop AND order_key = asked.order_key AND NOT resolved
        OFFSET 0
    ) AND (payment_id IS NULL OR refunded(shop, order_key, payment_id) <= spare)
    FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[]) WITH ORDINALITY
        AS asked (shop, order_key, payment_id, spare, n)
    ORDER BY n
"""


class PayoutId(str):
    """What a change is about, so that the changes before it can lock its payout with theirs."""

    __slots__ = ()


async def peek_all(sql: Sql, ids: list[str]) -> list[Payout]:
    """Only for payouts that are known to be there, such as a job's."""
    rows = await sql.fetch("SELECT id, body FROM payouts WHERE id = ANY ($1)", ids)
    bodies = {row["id"]: row["body"] for row in rows}
    return [Payout.model_validate_json(bodies[payout_id]) for payout_id in ids]


async def locked(transaction: Transaction, payout_id: str) -> Payout | None:
    commands = (command.payout_id for _, command in transaction.coming_events(ActionOrdered))
    others = chain(transaction.coming(PayoutId), commands)
    body = await transaction.recall(_lock_all, payout_id, others)
    return Payout.model_validate_json(body) if body else None


async def _lock_all(sql: Sql, ids: Sequence[str]) -> dict[str, str | None]:
    query = "SELECT id, body FROM payouts WHERE id = ANY ($1) ORDER BY id FOR NO KEY UPDATE"
    return dict.fromkeys(ids) | {row["id"]: row["body"] for row in await sql.fetch(query, ids)}


class _Need(NamedTuple):
    """An order with nothing unresolved, and a payment of it with no more refunded than `spare`."""

    shop: str
    order_key: str
    payment_id: str | None = None
    spare: int = 0

    @classmethod
    def of(cls, shop: str, command: ActionOrdered) -> list[Self]:
        order = shop, command.order.upper()
        shares = ((s.payment_id, s.settled.minor - s.amount.minor) for s in command.shares)
        return [cls(*order, *share) for share in shares] or [cls(*order)]


async def has_room(transaction: Transaction, shop: str, command: ActionOrdered) -> bool:
    """The executor's own check, whatever was decided. The schema enforces the same two things."""
    others = (
        need for other in transaction.coming_events(ActionOrdered) for need in _Need.of(*other)
    )
    return all([await transaction.recall(_are_met, n, others) for n in _Need.of(shop, command)])


async def _are_met(sql: Sql, needs: Sequence[_Need]) -> dict[_Need, bool]:
    rows = await sql.fetch(_HAS_ROOM, *zip(*needs, strict=True))
    return {need: met for need, (met,) in zip(needs, rows, strict=True)}


async def save(transaction: Transaction, shop: str, payout: Payout) -> None:
    command, body = payout.command, payout.model_dump_json()
    payout_id, order_key, amount = command.payout_id, command.order.upper(), command.amount
    transaction.write(
        _SAVE_PAYOUTS,
        payout_id,
        *(payout_id, shop, order_key, payout.status.resolved, body),
        *(command.case_id, amount.currency, amount.minor, command.issued_at),
    )
    for share in payout.shares:
        transaction.write(
            _SAVE_SHARES,
            share.key,
            *(share.key, shop, payout_id, order_key, share.payment_id, share.provider_id),
            *(amount.currency, share.amount.minor, share.status),
            *(share.corrected_by is not None, payout.sent_at),
        )
    transaction.recalled(_lock_all)[payout_id] = body
    needs = transaction.recalled(_are_met)
    for need in [need for need in needs if need.order_key == order_key]:
        del needs[need]


def paying_queue(shop: str) -> str:
    return f"pay:{shop}"


def watching_queue(shop: str) -> str:
    return f"watch:{shop}"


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
        transaction.write(
            _ENTER,
            entry.id,
            *(entry.id, shop, outcome.payout_id, outcome.order.upper()),
            *(entry.payment_id, settled.get(entry.refund_key), entry.refund_key),
            *(entry.kind, entry.debit, entry.credit, entry.amount.currency, entry.amount.minor),
            *(entry.follows, entry.operator, entry.reason),
        )
    transaction.publish(shop, outcome)
    transaction.log(
        "payout_changed", case=outcome.case_id, payout=outcome.payout_id, status=outcome.status
    )
