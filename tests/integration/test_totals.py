"""The counter rows always say what adding up the payouts would."""

import random
import secrets
from datetime import UTC, date, datetime, timedelta

import pytest

from refundry.decision.store.payouts import PAID_TODAY
from refundry.rules.days import start_of
from refundry.sandbox.deployment import deployment
from tests.integration.shop_driver import PLANS, database

START = datetime(2026, 3, 1, tzinfo=UTC)
ADD = """
    INSERT INTO payouts (id, shop, case_id, order_key, currency, minor, ordered, status, automatic,
        asked_at, issued_at)
    VALUES ($1, $2, 'case', $1, $3, $4, $4, $5, false, $6, $7)
"""


def some_time(dice):
    """A third fall on a whole minute or hour, where a span ends."""
    step = dice.choice([1, 1, 1, 1, 60, 3600])
    return START + timedelta(seconds=dice.randrange(0, 2 * 86_400, step))


@pytest.fixture(scope="module")
async def sql(servers):
    dice = random.Random(5)
    async with (
        deployment(servers, PLANS, f"t{secrets.token_hex(4)}") as system,
        database(system, "decision") as connection,
    ):
        await connection.execute("INSERT INTO cases (id, shop, body) VALUES ('case', 'a', '{}')")
        statuses = ["unresolved", "resolved", "voided", "shadow"]
        rows = [
            (
                *(str(number), dice.choice("ab"), dice.choice(["USD", "EUR"])),
                *(dice.choice([0, 100, 4500]), dice.choice(statuses)),
                *(some_time(dice), some_time(dice)),
            )
            for number in range(1500)
        ]
        await connection.executemany(ADD, rows)
        await connection.execute(
            """
            UPDATE payouts SET status = 'voided', minor = 0
            WHERE status = 'unresolved' AND id LIKE '%1';
            UPDATE payouts SET status = 'resolved' WHERE status = 'unresolved' AND id LIKE '%2';
            UPDATE payouts SET minor = minor / 2 WHERE id LIKE '%3';
            DELETE FROM payouts WHERE id LIKE '%4';
            """
        )
        yield connection


@pytest.mark.parametrize("zone", ["UTC", "America/St_Johns", "Asia/Kathmandu", "Pacific/Chatham"])
async def test_the_day_is_counted_from_midnight_in_any_zone(sql, zone):
    midnight = start_of(date(2026, 3, 2), zone)
    added_up = await sql.fetch(
        "SELECT currency, sum(minor) FROM payouts WHERE shop = 'a' AND issued_at >= $1 "
        "AND status IN ('unresolved', 'resolved') GROUP BY 1",
        midnight,
    )
    assert len(added_up) == 2
    assert dict(await sql.fetch(PAID_TODAY, "a", midnight)) == dict(added_up)


async def test_a_window_is_counted_exactly_wherever_it_starts(sql):
    dice, counts = random.Random(6), set()
    for _ in range(300):
        after = some_time(dice)
        minutes = dice.choice([1, 2, 59, 60, 61, 150, 1440])
        until = after.replace(second=0) + timedelta(minutes=minutes)
        added_up = await sql.fetchrow(
            "SELECT count(*), coalesce(sum(minor) FILTER (WHERE currency = 'USD'), 0) FROM payouts "
            "WHERE shop = 'a' AND asked_at > $1 AND asked_at <= $2 "
            "AND status <> 'voided' AND ordered > 0",
            *(after, until),
        )
        counted = await sql.fetchrow(
            "SELECT * FROM asked_between('a', 'USD', $1, $2)", after, until
        )
        assert tuple(counted) == tuple(added_up)
        counts.add(counted["count"])
    assert len(counts) > 20
