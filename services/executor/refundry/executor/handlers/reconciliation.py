"""Handles the events that bring a reconciliation's pages, and the order to run it."""

from refundry.contracts.reconciliation import (
    DecisionsListed,
    ReconciliationOrdered,
    StatementListed,
)
from refundry.executor.jobs.reconciliation import reconciliation_queue
from refundry.executor.store import reconciliation
from refundry.runtime.db.database import Transaction


async def on_decisions_listed(transaction: Transaction, shop: str, page: DecisionsListed) -> None:
    """Keeps a page of decision's payouts for its run."""
    await reconciliation.add_decided_page(transaction, page)


async def on_statement_listed(transaction: Transaction, shop: str, page: StatementListed) -> None:
    """Keeps a page of a provider's statement for its run."""
    await reconciliation.add_statement_page(transaction, page)


async def on_reconciliation_ordered(
    transaction: Transaction, shop: str, run: ReconciliationOrdered
) -> None:
    """Queues the run, unless it has a result already."""
    if not await reconciliation.has_result(transaction.sql, shop, run.run_id):
        transaction.enqueue(reconciliation_queue(shop), run.run_id, run.model_dump_json())
