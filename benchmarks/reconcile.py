"""Reconciles a statement of N refunds against N decided and booked payouts, on real servers.

    python -m benchmarks.reconcile 100000 1000000

The payouts are written straight into the two services' tables. Everything after that is the
product: the command reads the file and sends it through intake, Kafka and decision to the executor.
"""

import asyncio
import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import asyncpg

from benchmarks.measure import peak_megabytes, timed
from refundry.sandbox.deployment import Deployment, deployment
from refundry.sandbox.servers.startup import Servers, start_servers
from refundry.sandbox.stores import ShopPlan

_DAY = datetime.now(UTC).date() - timedelta(days=2)
# This many rows of the statement are a cent off, so that a run that finds nothing is seen to fail.
_PLANTED = 10

_SEED = """
    CREATE TEMPORARY TABLE seed AS
    SELECT 'po_' || lpad(to_hex(n), 24, '0') AS id, 'shop:' || n AS case_id, 'ORD-' || n AS number,
        'ch_' || n AS charge, 're_' || n AS refund, 100 + n % 9000 AS minor,
        timestamptz '{day} 01:00Z' + n * interval '0.02 s' AS at
    FROM generate_series(1, {rows}) AS n;
    SET session_replication_role = replica;
    INSERT INTO {ns}_decision.payouts (id, shop, case_id, order_key, currency, minor, status,
        automatic, asked_at, issued_at, ordered)
    SELECT id, 'shop', case_id, number, 'USD', minor, 'resolved', true, at, at, minor FROM seed;
    INSERT INTO {ns}_executor.payouts
    SELECT id, 'shop', number, true, '{{}}', case_id, 'USD', minor, at, ARRAY[charge], '{{}}'
    FROM seed;
    INSERT INTO {ns}_executor.shares
    SELECT id || '.1', 'shop', id, number, charge, refund, 'USD', minor, 'succeeded', false, at, at
    FROM seed;
    INSERT INTO {ns}_executor.ledger
    SELECT id || '.1/' || step, 'shop', id, number, charge, minor, id || '.1', kind, debit, credit,
        'USD', minor, CASE step WHEN 2 THEN id || '.1/1' END, at
    FROM seed, (VALUES (1, 'reserve', 'refunds', 'refunds_pending'),
        (2, 'post', 'refunds_pending', 'provider')) AS entry (step, kind, debit, credit);
    ANALYZE;
"""


def _write_statement(file: Path, rows: int) -> None:
    with file.open("w") as out:
        out.write(
            "balance_transaction_id,created_utc,currency,gross,reporting_category,source_id\n"
        )
        for n in range(1, rows + 1):
            minor = 100 + n % 9000 + (n <= _PLANTED)
            out.write(
                f"txn_{n},{_DAY} 12:00:00,usd,-{minor // 100}.{minor % 100:02},refund,re_{n}\n"
            )


async def _seed(system: Deployment, rows: int) -> None:
    connection = await asyncpg.connect(system.servers.admin_url)
    await connection.execute(_SEED.format(day=_DAY, rows=rows, ns=system.settings.namespace))
    await connection.close()


async def _measure(servers: Servers, rows: int) -> str:
    async with deployment(servers, {"shop": ShopPlan()}, f"rows{rows}") as system:
        file = servers.process_group.folder / f"{rows}.csv"
        await asyncio.gather(_seed(system, rows), asyncio.to_thread(_write_statement, file, rows))
        await system.start()
        options = ["--shop", "shop", "--url", system.of("intake")[0].url, "--day", str(_DAY)]
        token = {"REFUNDRY_OPERATOR_TOKEN": system.configuration.operator_token}
        run = await timed(["reconcile", "--json", "--statement", str(file), *options], token)
        result = json.loads(run.output)["reconciled"]
        assert (result["matched"][0]["count"], result["breaks"]) == (rows - _PLANTED, _PLANTED)
        peaks = {r.service: peak_megabytes(r.child.process.pid) for r in system.replicas if r.child}
    memory = ", ".join(
        f"{name} {mb} MB" for name, mb in ({"command": run.megabytes} | peaks).items()
    )
    return (
        f"{rows:>9,} rows  {run.seconds:6.1f} s  {run.seconds / rows * 1e6:4.0f} µs a row  {memory}"
    )


async def main() -> None:
    async with start_servers(lambda message: print(message, file=sys.stderr)) as servers:
        for rows in map(int, sys.argv[1:] or (100_000, 1_000_000)):
            print(await _measure(servers, rows), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
