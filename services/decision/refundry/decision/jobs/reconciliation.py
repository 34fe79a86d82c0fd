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
from refundry.decision.domain.shop_context import ShopContext
from refundry.decision.store import cases
from refundry.decision.store.shops import LockedShop
from refundry.rules.days import day_of, start_of
from refundry.runtime.jobs.workers import Job

_DAY = timedelta(days=1)


def order_on_demand(shop: LockedShop, asked: OperationAsked) -> None:
    coverage = asked.coverage or Coverage()
    pages, last = coverage.statement_pages, coverage.last_day or coverage.first_day
    if coverage.first_day and last:
        period = _days(shop.context, coverage.first_day, last)
    elif pages is None:
        today = day_of(shop.now, shop.context.time_zone)
        period = _days(shop.context, today - _DAY, today)
    else:
        period = coverage.span or Period(start=shop.now, end=shop.now)
    _order(shop, asked.operation_id, period, asked.operator, pages)


async def order_those_due(shop: LockedShop) -> None:
    """Each day is ordered once, however many replicas there are and however long none ran."""
    context, sql, delay = (
        shop.context,
        shop.transaction.sql,
        shop.context.reconcile_after,
    )
    day = await sql.fetchval("SELECT unreconciled FROM shops WHERE id = $1", context.shop)
    day = day or day_of(shop.now, context.time_zone)
    while (period := _days(context, day, day)).end + delay <= shop.now:
        _order(shop, f"{context.shop}-{day}", period, None, None)
        day += _DAY
    await sql.execute("UPDATE shops SET unreconciled = $2 WHERE id = $1", context.shop, day)
    await shop.transaction.set_timer(context.daily_queue, "reconcile", period.end + delay)


async def on_daily_timer(context: ShopContext, job: Job) -> None:
    async with job.transaction() as transaction:
        await order_those_due(await LockedShop.lock(transaction, context))
        await cases.forget_expired(transaction.sql)
        job.finish()


async def list_decisions(context: ShopContext, job: Job) -> None:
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
        *(context.shop, *after, run.settled_before, ROWS_PER_PAGE),
    ):
        listed = tuple(
            DecidedPayout(id=id_, order=order, amount=Money(minor=minor, currency=currency))
            for _, id_, order, currency, minor in rows
        )
        async with job.transaction() as transaction:
            transaction.publish(
                context.shop, DecisionsListed(run_id=run.run_id, page=pages, rows=listed)
            )
        after, pages = (rows[-1]["issued_at"], rows[-1]["id"]), pages + 1
    async with job.transaction() as transaction:
        transaction.publish(context.shop, run.model_copy(update={"decided_pages": pages}))
        job.finish()


def _days(context: ShopContext, first: date, last: date) -> Period:
    return Period(
        start=start_of(first, context.time_zone), end=start_of(last + _DAY, context.time_zone)
    )


def _order(
    shop: LockedShop, run_id: str, period: Period, operator: str | None, statement_pages: int | None
) -> None:
    in_flight_for = shop.context.in_flight_for
    # The provider can be asked about what came after the period. A statement ends with it.
    edge = period.end if statement_pages is None else period.end - in_flight_for
    run = ReconciliationOrdered(
        run_id=run_id,
        period=period,
        source="provider" if statement_pages is None else "statement",
        operator=operator,
        settled_before=min(edge, shop.now - in_flight_for),
        settlement_currency=shop.context.policy.currency,
        decided_pages=0,
        statement_pages=statement_pages or 0,
    )
    shop.transaction.enqueue(shop.context.listing_queue, run_id, run.model_dump_json())
