"""Reads and reserves the limits. Reading them for a decision needs the shop's lock."""

import json
from datetime import datetime, timedelta

from refundry.contracts.codes import Action
from refundry.contracts.facts import Facts, PastPayout, Usage
from refundry.contracts.money import Money
from refundry.contracts.operations import DailyUse, Spike
from refundry.contracts.orders import Order
from refundry.contracts.payouts import PayoutStatus
from refundry.decision.core.case import Payout
from refundry.decision.desk import Desk
from refundry.decision.oversight import track_records
from refundry.decision.shops import LockedShop
from refundry.rules import spike
from refundry.rules.actions.choice import is_remedy
from refundry.rules.days import day_of, start_of
from refundry.runtime.database import Sql

_UPSERT = """
    INSERT INTO payouts (id, shop, case_id, order_key, customer, currency, minor, status,
        automatic, asked_at, issued_at, ordered, action, lines)
    VALUES ($1, $2, $3, upper($4), $5, $6, $7, $8, $9, $10, $11, $7, $12, $13)
    ON CONFLICT (id) DO UPDATE SET minor = $7, status = $8
"""


async def read_usage(shop: LockedShop, case_id: str, order: Order, payer: str | None) -> Usage:
    sql, desk = shop.transaction.sql, shop.desk
    # Two days of slack cover any time zone. The rules count the calendar days exactly.
    lately = shop.now - timedelta(days=desk.policy.limits.customer_days + 2)
    payouts = await sql.fetch(
        """
        SELECT id, case_id, order_key, minor, currency, issued_at, status, action, lines
        FROM payouts
        WHERE status IN ('unresolved', 'resolved') AND (
            case_id = $2 OR (shop = $1 AND order_key = upper($3))
            OR (customer = $4 AND issued_at >= $5)
        )
        ORDER BY issued_at, id
        """,
        desk.shop,
        case_id,
        order.id,
        payer,
        lately,
    )
    (about_order,) = await sql.fetch(
        """
        SELECT
            (SELECT reset_at FROM order_resets WHERE shop = $1 AND order_key = upper($2)),
            EXISTS (
                SELECT FROM cases
                WHERE shop = $1 AND order_key = upper($2) AND with_a_person AND id <> $3
            ) AS open_complaint,
            EXISTS (SELECT FROM warned_orders WHERE shop = $1 AND order_key = upper($2)) AS warned
        """,
        desk.shop,
        order.id,
        case_id,
    )
    today = await paid_today(sql, desk, shop.now)
    return Usage(
        payouts=tuple(
            PastPayout(
                id=row["id"],
                case_id=row["case_id"],
                order=row["order_key"],
                action=row["action"],
                lines=json.loads(row["lines"]),
                amount=Money(minor=row["minor"], currency=row["currency"]),
                at=row["issued_at"],
                resolved=row["status"] == "resolved",
            )
            for row in payouts
        ),
        today=Money(minor=today.get(order.currency, 0), currency=order.currency),
        order_reset_at=about_order["reset_at"],
        open_complaint=about_order["open_complaint"],
        fraud_warning=about_order["warned"],
        paused=shop.pause is not None,
        pause_sequence=shop.pause_sequence,
        earned={action: record.mode for action, record in (await track_records(shop)).items()},
    )


async def paid_today(sql: Sql, desk: Desk, now: datetime) -> dict[str, int]:
    rows = await sql.fetch(
        """
        SELECT currency, sum(minor)::bigint AS minor FROM payouts
        WHERE shop = $1 AND issued_at >= $2 AND status IN ('unresolved', 'resolved')
        GROUP BY currency
        """,
        desk.shop,
        start_of(day_of(now, desk.time_zone), desk.time_zone),
    )
    return {row["currency"]: row["minor"] for row in rows}


async def daily_use(sql: Sql, desk: Desk, now: datetime) -> list[DailyUse]:
    used = {desk.policy.currency: 0} | await paid_today(sql, desk, now)
    today = []
    for currency, minor in used.items():
        ceilings = desk.policy.ceilings(currency, day_of(now, desk.time_zone))
        limit = Money.at_most(ceilings.per_day, currency) if ceilings else None
        today.append(DailyUse(used=Money(minor=minor, currency=currency), limit=limit))
    return today


async def store_payout(sql: Sql, shop: str, payout: Payout) -> None:
    command, status = payout.command, payout.result.status
    resolved = "voided" if status is PayoutStatus.VOIDED else "resolved"
    await sql.execute(
        _UPSERT,
        command.payout_id,
        shop,
        command.case_id,
        command.order,
        payout.customer,
        payout.standing.currency,
        payout.standing.minor,
        resolved if status.resolved else "unresolved",
        payout.approved_by is None and is_remedy(command.action),
        payout.asked_at,
        command.issued_at,
        command.action,
        json.dumps([units.model_dump() for units in command.lines]),
    )


async def store_shadow(sql: Sql, shop: str, facts: Facts, amount: Money) -> None:
    await sql.execute(
        _UPSERT,
        f"shadow:{facts.case_id}",
        shop,
        facts.case_id,
        facts.claim.order,
        None,
        amount.currency,
        amount.minor,
        "shadow",
        False,
        facts.claim.last_asked_at,
        facts.now,
        Action.REFUND,
        "[]",
    )


async def reset_order(shop: LockedShop, order: str) -> None:
    await shop.transaction.sql.execute(
        """
        WITH freed AS (UPDATE payouts SET reset = true WHERE shop = $1 AND order_key = upper($2))
        INSERT INTO order_resets VALUES ($1, upper($2), $3)
        ON CONFLICT (shop, order_key) DO UPDATE SET reset_at = $3
        """,
        shop.desk.shop,
        order,
        shop.now,
    )


async def find_spike(shop: LockedShop, asked_at: datetime, amount: Money) -> Spike | None:
    """Counts refunds by when they were asked for, so that working off a backlog is no spike."""
    sql, desk = shop.transaction.sql, shop.desk
    began = await sql.fetchval("SELECT min(issued_at) FROM payouts WHERE shop = $1", desk.shop)
    # Whoever resumed has seen all that was asked for until then.
    if began is None or shop.now - began < spike.BASELINE or asked_at <= shop.resumed_at:
        return None

    async def between(start: datetime, end: datetime) -> tuple[int, Money]:
        (row,) = await sql.fetch(
            """
            SELECT count(*), coalesce(sum(minor) FILTER (WHERE currency = $4), 0)::bigint AS minor
            FROM payouts WHERE shop = $1 AND asked_at > $2 AND asked_at <= $3
                AND status <> 'voided' AND ordered > 0
            """,
            desk.shop,
            start,
            end,
            amount.currency,
        )
        return row["count"], Money(minor=row["minor"], currency=amount.currency)

    # Requests are not decided in exactly the order in which they were made.
    end = asked_at + timedelta(minutes=1)
    start = end - spike.WINDOW
    count, total = await between(max(start, shop.resumed_at), end)
    terms = desk.policy.spike_terms(day_of(shop.now, desk.time_zone))
    if count + 1 < terms.floor:
        return None
    week_count, week_total = await between(start - spike.BASELINE, start)
    recent = Spike(
        count=count + 1, amount=total + amount, week_count=week_count, week_amount=week_total
    )
    return recent if spike.is_spike(recent, shop.now - began, terms) else None
