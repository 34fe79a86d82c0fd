"""Seals each shop's evidence after its midnight, and whenever an operator asks."""

from datetime import date, timedelta

from refundry.contracts.money import Money
from refundry.contracts.seals import Seal
from refundry.rules.days import day_of, start_of
from refundry.runtime.db.database import Transaction, now
from refundry.runtime.jobs.workers import Job, Queue
from refundry.runtime.service import Context

_QUEUE, _TIMERS = "seal", "seal-timer"
_DAY = timedelta(days=1)

_TAKE_TOTALS = """
    WITH taken AS (DELETE FROM unsealed WHERE shop = $1 RETURNING *)
    SELECT type, currency, count(*), sum(minor)::bigint AS minor FROM taken
    GROUP BY type, currency ORDER BY currency
"""
_DIGEST = """
    SELECT encode(sha256(convert_to(
        coalesce(string_agg(digest, '' ORDER BY digest COLLATE "C"), ''), 'UTF8'
    )), 'hex') FROM unsealed WHERE shop = $1
"""


def order_seal(transaction: Transaction, shop: str) -> None:
    transaction.enqueue(_QUEUE, shop)


async def sealing_queues(context: Context, kind: type[Seal]) -> list[Queue]:
    """Returns the queues that seal. A midnight that no replica saw is made up for at once."""
    zones = {name: shop.time_zone for name, shop in context.settings.shops.items()}

    async def seal(job: Job) -> None:
        async with job.transaction() as transaction:
            yesterday = day_of(now(), zones[job.key]) - _DAY
            transaction.publish(job.key, await _close_period(transaction, job.key, yesterday, kind))
            if job.queue == _TIMERS:
                await _await_day_after(transaction, job.key, yesterday, zones[job.key])
            job.finish()

    for shop, zone in zones.items():
        async with context.database.transaction() as transaction:
            sealed = await transaction.sql.fetchval(
                "INSERT INTO periods (shop, sealed_day) VALUES ($1, $2) "
                "ON CONFLICT (shop) DO UPDATE SET shop = $1 RETURNING sealed_day",
                *(shop, day_of(now(), zone) - _DAY),
            )
            await _await_day_after(transaction, shop, sealed, zone)
    return [Queue(_QUEUE, seal), Queue(_TIMERS, seal)]


async def _await_day_after(transaction: Transaction, shop: str, sealed: date, zone: str) -> None:
    transaction.set_timer(_TIMERS, shop, start_of(sealed + 2 * _DAY, zone))


async def _close_period(transaction: Transaction, shop: str, day: date, kind: type[Seal]) -> Seal:
    sql = transaction.sql
    await sql.execute("SELECT pg_advisory_xact_lock(hashtext(current_schema))")
    period = await sql.fetchval(
        "UPDATE periods SET open = open + 1, sealed_day = $2 WHERE shop = $1 RETURNING open - 1",
        *(shop, day),
    )
    digest = await sql.fetchval(_DIGEST, shop)
    counts: dict[str, int] = {}
    totals: dict[str, int] = {}
    for type_, currency, count, minor in await sql.fetch(_TAKE_TOTALS, shop):
        counts[type_] = counts.get(type_, 0) + count
        if currency:
            totals[currency] = totals.get(currency, 0) + minor
    amounts = tuple(Money(minor=minor, currency=currency) for currency, minor in totals.items())
    return kind(period=period, day=day, counts=counts, totals=amounts, digest=digest)
