"""Orders reconciliations, and gives the executor decision's own list of what it ordered."""

from datetime import date, datetime, timedelta

from refundry.contracts.money import Money
from refundry.contracts.operations import Coverage, OperationAsked
from refundry.contracts.reconciliation import (
    ROWS_PER_PAGE,
    DecidedPayout,
    DecisionsListed,
    Period,
    ReconciliationOrdered,
)
from refundry.decision import cases
from refundry.decision.desk import Desk
from refundry.decision.shops import LockedShop
from refundry.rules.days import day_of, start_of
from refundry.runtime.work import Job

_DAY = timedelta(days=1)


def order_on_demand(shop: LockedShop, asked: OperationAsked) -> None:
    coverage = asked.coverage or Coverage()
    pages, last = coverage.statement_pages, coverage.last_day or coverage.first_day
    if coverage.first_day and last:
        period = _days(shop.desk, coverage.first_day, last)
    elif pages is None:
        today = day_of(shop.now, shop.desk.time_zone)
        period = _days(shop.desk, today - _DAY, today)
    else:
        period = coverage.span or Period(start=shop.now, end=shop.now)
    _order(shop, asked.operation_id, period, asked.operator, pages)


async def order_those_due(shop: LockedShop) -> None:
    """Each day is ordered once, however many replicas there are and however long none ran."""
    desk, sql, delay = shop.desk, shop.transaction.sql, shop.desk.reconciling.after_midnight
    day = await sql.fetchval("SELECT unreconciled FROM shops WHERE id = $1", desk.shop)
    day = day or day_of(shop.now, desk.time_zone)
    while (period := _days(desk, day, day)).end + delay <= shop.now:
        _order(shop, f"{desk.shop}-{day}", period, None, None)
        day += _DAY
    await sql.execute("UPDATE shops SET unreconciled = $2 WHERE id = $1", desk.shop, day)
    await shop.transaction.set_timer(desk.daily_queue, "reconcile", period.end + delay)


async def on_daily_timer(desk: Desk, job: Job) -> None:
    async with job.transaction() as transaction:
        await order_those_due(await LockedShop.lock(transaction, desk))
        await cases.forget_expired(transaction.sql)
        job.finish()


async def list_decisions(desk: Desk, job: Job) -> None:
    """What it lists never changes, so a second attempt publishes the same pages."""
    run = ReconciliationOrdered.model_validate_json(job.payload)
    after: tuple[datetime, str] = (run.period.start, "")
    pages = 0
    while rows := await job.database.pool.fetch(
        """
        SELECT issued_at, id, order_key, currency, ordered FROM payouts
        WHERE shop = $1 AND (issued_at, id) > ($2, $3) AND issued_at < $4 AND status <> 'shadow'
        ORDER BY issued_at, id LIMIT $5
        """,
        *(desk.shop, *after, run.settled_before, ROWS_PER_PAGE),
    ):
        listed = tuple(
            DecidedPayout(id=id_, order=order, amount=Money(minor=minor, currency=currency))
            for _, id_, order, currency, minor in rows
        )
        async with job.transaction() as transaction:
            transaction.publish(
                desk.shop, DecisionsListed(run_id=run.run_id, page=pages, rows=listed)
            )
        after, pages = (rows[-1]["issued_at"], rows[-1]["id"]), pages + 1
    async with job.transaction() as transaction:
        transaction.publish(desk.shop, run.model_copy(update={"decided_pages": pages}))
        job.finish()


def _days(desk: Desk, first: date, last: date) -> Period:
    return Period(start=start_of(first, desk.time_zone), end=start_of(last + _DAY, desk.time_zone))


def _order(
    shop: LockedShop, run_id: str, period: Period, operator: str | None, statement_pages: int | None
) -> None:
    in_flight_for = shop.desk.reconciling.in_flight_for
    # The provider can be asked about what came after the period. A statement ends with it.
    edge = period.end if statement_pages is None else period.end - in_flight_for
    run = ReconciliationOrdered(
        run_id=run_id,
        period=period,
        source="provider" if statement_pages is None else "statement",
        operator=operator,
        settled_before=min(edge, shop.now - in_flight_for),
        settlement_currency=shop.desk.policy.currency,
        decided_pages=0,
        statement_pages=statement_pages or 0,
    )
    shop.transaction.enqueue(shop.desk.listing_queue, run_id, run.model_dump_json())
