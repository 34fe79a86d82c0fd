"""Reads and reserves the limits. Reading them for a decision needs the shop's lock."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, Self

import asyncpg

from refundry.contracts.codes import Action
from refundry.contracts.facts import Facts, PastPayout, Usage
from refundry.contracts.money import Money
from refundry.contracts.operations import DailyUse
from refundry.contracts.orders import Order
from refundry.contracts.payouts import PayoutStatus
from refundry.decision.domain.case import Case, CasePayout
from refundry.decision.domain.shop_context import ShopContext
from refundry.decision.store import spikes
from refundry.decision.store.oversight import track_records
from refundry.decision.store.shops import LockedShop
from refundry.rules.actions import is_remedy
from refundry.rules.days import day_of, start_of
from refundry.runtime.db.database import Sql, Transaction
from refundry.runtime.db.writes import Write

_STORE = Write("""
    INSERT INTO payouts (id, shop, case_id, order_key, customer, currency, minor, status,
        automatic, asked_at, issued_at, action, lines, ordered)
    SELECT * FROM unnest(
        $1::text[], $2::text[], $3::text[], $4::text[], $5::text[]::uuid[], $6::text[],
        $7::bigint[], $8::text[], $9::bool[], $10::timestamptz[], $11::timestamptz[], $12::text[],
        $13::text[]::jsonb[], $7
    )
    ON CONFLICT (id) DO UPDATE SET minor = excluded.minor, status = excluded.status
""")
# Two days of slack cover any time zone. The rules count the calendar days exactly.
_HISTORY = """
    SELECT n, past.*,
        (SELECT reset_at FROM order_resets WHERE shop = a.shop AND order_key = a.order_key),
        EXISTS (
            SELECT FROM cases
            WHERE shop = a.shop AND order_key = a.order_key AND with_a_person AND id <> a.case_id
            OFFSET 0
        ) AS open_complaint,
        EXISTS (
            SELECT FROM warned_orders WHERE shop = a.shop AND order_key = a.order_key OFFSET 0
        ) AS warned
    FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]::uuid[], $5::int[]) WITH ORDINALITY
        AS a (shop, case_id, order_key, payer, days, n)
    LEFT JOIN LATERAL (
        SELECT id, case_id, order_key, minor, currency, issued_at, status, action, lines FROM (
            SELECT * FROM payouts WHERE case_id = a.case_id
            UNION SELECT * FROM payouts WHERE shop = a.shop AND order_key = a.order_key
            UNION SELECT * FROM payouts
            WHERE customer = a.payer AND issued_at >= now() - make_interval(days => a.days + 2)
        ) AS related WHERE status IN ('unresolved', 'resolved')
    ) AS past ON true
    ORDER BY issued_at, id
"""
_PAID_SINCE = """
    SELECT currency, sum(minor)::bigint AS minor FROM payouts
    WHERE shop = $1 AND issued_at >= $2 AND status IN ('unresolved', 'resolved')
    GROUP BY currency
"""


class Subject(NamedTuple):
    """Whatever has a history that one decision must know."""

    shop: str
    case_id: str
    order_key: str | None
    payer: str | None
    days: int

    @classmethod
    def of(cls, context: ShopContext, case_id: str, order: Order | None, payer: str | None) -> Self:
        order_key = order.id.upper() if order else None
        return cls(context.shop, case_id, order_key, payer, context.policy.limits.customer_days)


async def read_usage(shop: LockedShop, case_id: str, order: Order, payer: str | None) -> Usage:
    transaction, context = shop.transaction, shop.context
    subject = Subject.of(context, case_id, order, payer)
    history = await transaction.recall(_histories, subject, transaction.coming(Subject))
    today = await transaction.recall(_paid_since, _today(context, shop.now))
    return Usage(
        payouts=tuple(_past_payout(row) for row in history if row["id"]),
        today=Money(minor=today[order.currency], currency=order.currency),
        order_reset_at=history[0]["reset_at"],
        open_complaint=history[0]["open_complaint"],
        fraud_warning=history[0]["warned"],
        paused=shop.pause is not None,
        pause_sequence=shop.pause_sequence,
        earned={action: record.mode for action, record in (await track_records(shop)).items()},
    )


async def _histories(sql: Sql, subjects: Sequence[Subject]) -> dict[Subject, list[asyncpg.Record]]:
    histories = defaultdict(list)
    for row in await sql.fetch(_HISTORY, *zip(*subjects, strict=True)):
        histories[subjects[row["n"] - 1]].append(row)
    return histories


def _past_payout(row: asyncpg.Record) -> PastPayout:
    return PastPayout(
        id=row["id"],
        case_id=row["case_id"],
        order=row["order_key"],
        action=row["action"],
        lines=json.loads(row["lines"]),
        amount=Money(minor=row["minor"], currency=row["currency"]),
        at=row["issued_at"],
        resolved=row["status"] == "resolved",
    )


_Day = tuple[str, datetime]


def _today(context: ShopContext, now: datetime) -> _Day:
    return context.shop, start_of(day_of(now, context.time_zone), context.time_zone)


async def _paid_since(sql: Sql, days: Sequence[_Day]) -> dict[_Day, Counter[str]]:
    return {
        day: Counter({row["currency"]: row["minor"] for row in await sql.fetch(_PAID_SINCE, *day)})
        for day in days
    }


async def paid_today(sql: Sql, context: ShopContext, now: datetime) -> dict[str, int]:
    today = _today(context, now)
    return dict((await _paid_since(sql, [today]))[today])


async def daily_use(sql: Sql, context: ShopContext, now: datetime) -> list[DailyUse]:
    used = {context.policy.currency: 0} | await paid_today(sql, context, now)
    today = []
    for currency, minor in used.items():
        ceilings = context.policy.ceilings(currency, day_of(now, context.time_zone))
        limit = Money.at_most(ceilings.per_day, currency) if ceilings else None
        today.append(DailyUse(used=Money(minor=minor, currency=currency), limit=limit))
    return today


def take_note(transaction: Transaction, shop: str, before: Case, after: Case) -> None:
    """Stores the case's reservations, and keeps true what was read ahead for other decisions."""
    if before.is_with_a_person or after.is_with_a_person:
        transaction.recalled(_histories).clear()
    earlier = {payout.command.payout_id: _count_of(payout) for payout in before.payouts}
    for payout in after.payouts:
        command, (amount, status) = payout.command, _count_of(payout)
        if earlier.get(command.payout_id) == (amount, status):
            continue
        store_payout(transaction, shop, payout)
        histories, order_key = transaction.recalled(_histories), command.order.upper()
        for other in list(histories):
            if (
                after.id == other.case_id
                or order_key == other.order_key
                or (payout.customer and payout.customer == other.payer)
            ):
                del histories[other]
        if command.payout_id in earlier or status == "voided":
            transaction.recalled(_paid_since).clear()
            spikes.forget(transaction)
            continue
        for (its_shop, since), paid in transaction.recalled(_paid_since).items():
            if its_shop == shop and command.issued_at >= since:
                paid[amount.currency] += amount.minor
        spikes.count_in(transaction, shop, payout.asked_at, amount)


def _count_of(payout: CasePayout) -> tuple[Money, str]:
    status = payout.result.status
    resolved = "voided" if status is PayoutStatus.VOIDED else "resolved"
    return payout.standing, resolved if status.resolved else "unresolved"


def store_payout(transaction: Transaction, shop: str, payout: CasePayout) -> None:
    command, (amount, status) = payout.command, _count_of(payout)
    transaction.write(
        _STORE,
        command.payout_id,
        *(command.payout_id, shop, command.case_id, command.order.upper(), payout.customer),
        *(amount.currency, amount.minor, status),
        payout.approved_by is None and is_remedy(command.action),
        *(payout.asked_at, command.issued_at, command.action),
        json.dumps([units.model_dump() for units in command.lines]),
    )


def store_shadow(transaction: Transaction, shop: str, facts: Facts, amount: Money) -> None:
    assert facts.claim.order is not None
    row_id = f"shadow:{facts.case_id}"
    transaction.write(
        _STORE,
        row_id,
        *(row_id, shop, facts.case_id, facts.claim.order.upper(), None),
        *(amount.currency, amount.minor, "shadow", False),
        *(facts.claim.last_asked_at, facts.now, Action.REFUND, "[]"),
    )
    spikes.forget(transaction)


async def reset_order(sql: Sql, shop: str, order: str, at: datetime) -> None:
    await sql.execute(
        """
        WITH freed AS (UPDATE payouts SET reset = true WHERE shop = $1 AND order_key = upper($2))
        INSERT INTO order_resets VALUES ($1, upper($2), $3)
        ON CONFLICT (shop, order_key) DO UPDATE SET reset_at = $3
        """,
        *(shop, order, at),
    )
