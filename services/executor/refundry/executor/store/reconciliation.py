"""Stores the pages of the two sides that the ledger is compared with."""

from collections.abc import Sequence

from refundry.contracts.reconciliation import (
    DecisionsListed,
    Page,
    ReconciliationOrdered,
    ReportedRefund,
    StatementListed,
)
from refundry.runtime.db.database import Connection, Pool, Sql, Transaction

LONGEST_QUERY_S = 3600


async def take_decisions(transaction: Transaction, shop: str, page: DecisionsListed) -> None:
    if await _is_new(transaction.sql, "decided", page):
        await (await transaction.connection()).copy_records_to_table(
            "decided",
            records=[
                (page.run_id, page.page, p.id, p.order.upper(), p.amount.currency, p.amount.minor)
                for p in page.rows
            ],
        )


async def take_statement(transaction: Transaction, shop: str, page: StatementListed) -> None:
    if await _is_new(transaction.sql, "statement", page):
        await add_reported(await transaction.connection(), page.run_id, page.page, page.rows)


async def add_reported(
    sql: "Connection | Pool", run_id: str, page: int, rows: Sequence[ReportedRefund]
) -> None:
    await sql.copy_records_to_table(
        "reported",
        records=[
            (
                run_id,
                page,
                row.id,
                row.key,
                row.payment_id,
                row.order.upper() if row.order else None,
                row.amount.currency,
                row.amount.minor,
                row.in_settlement_currency,
                row.status.value,
                row.at,
            )
            for row in rows
        ],
    )


async def all_here(sql: Sql, run: ReconciliationOrdered) -> bool:
    here = await sql.fetchval("SELECT count(*) FROM pages WHERE run_id = $1", run.run_id)
    return bool(here >= run.decided_pages + run.statement_pages)


async def clear(transaction: Transaction, run_id: str) -> None:
    """Removes this run's rows, and those of any upload that was abandoned a week ago."""
    await (await transaction.bulk_connection()).execute(
        """
        WITH gone AS (
            DELETE FROM pages WHERE run_id = $1 OR received_at < now() - interval '7 days'
            RETURNING run_id
        ), runs AS (SELECT run_id FROM gone UNION SELECT $1),
        first AS (DELETE FROM decided WHERE run_id IN (TABLE runs))
        DELETE FROM reported WHERE run_id IN (TABLE runs)
        """,
        run_id,
        timeout=LONGEST_QUERY_S,
    )


async def _is_new(sql: Sql, side: str, page: Page) -> bool:
    add = "INSERT INTO pages VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING true"
    return bool(await sql.fetchval(add, page.run_id, side, page.page))
