"""Moves a schema's chains and periods on, so that its next record follows the last published."""

from refundry.admin.rebuild.gap import LostRecords
from refundry.contracts.seals import Seal
from refundry.runtime.db.database import Sql


async def rebuild_chains(sql: Sql, lost: LostRecords) -> None:
    heads = {event.partitionkey: lost.digests[event.id] for event in lost.events}
    await sql.execute(
        "INSERT INTO chains SELECT * FROM unnest($1::text[], $2::text[]) "
        "ON CONFLICT (key) DO UPDATE SET head = excluded.head",
        *(list(heads), list(heads.values())),
    )
    for shop in {event.shop for event in lost.events}:
        events = [event for event in lost.events if event.shop == shop]
        # A seal is itself the first record of the next period.
        period = max(event.period or 1 for event in events)
        days = [event.data.day for event in events if isinstance(event.data, Seal)]
        await sql.execute(
            """
            WITH sealed AS (
                DELETE FROM unsealed
                WHERE shop = $1 AND $2 > coalesce((SELECT open FROM periods WHERE shop = $1), 1)
            )
            INSERT INTO periods VALUES ($1, $2, coalesce($3::date, $4::date - 1)) ON CONFLICT (shop)
            DO UPDATE SET open = $2, sealed_day = coalesce($3::date, periods.sealed_day)
            """,
            *(shop, period, max(days, default=None), events[0].time.date()),
        )
        unsealed = [
            (shop, lost.digests[event.id], event.type)
            + ((worth.currency, worth.minor) if (worth := event.data.worth) else (None, None))
            for event in events
            if event.period == period
        ]
        await sql.execute(
            "INSERT INTO unsealed "
            "SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bigint[])",
            *zip(*unsealed, strict=True),
        )
