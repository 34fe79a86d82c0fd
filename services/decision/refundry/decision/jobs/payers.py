"""Asks the shop who paid for earlier orders, where the stored fingerprints do not say enough.

That is so after an upgrade, a rebuild or a change of key. The addresses are not kept.
"""

from refundry.decision.domain.shop_context import ShopContext
from refundry.decision.store import abuse
from refundry.decision.store.customers import Payer
from refundry.ports.backend import Backend
from refundry.ports.errors import Inconclusive, Unavailable
from refundry.runtime.config.fingerprints import Fingerprints
from refundry.runtime.db.database import Transaction
from refundry.runtime.jobs.workers import Job, Queue
from refundry.runtime.telemetry.logs import log

# The jobs share one key, so that they take the shop's calls one at a time.
_KEY = "orders"
# An order that still cannot be read is left for the next start.
_MOST_ATTEMPTS = 6


class PayerIdentifier:
    """Links one shop's payers to their mailboxes and to their chargebacks."""

    def __init__(self, context: ShopContext, backend: Backend, fingerprints: Fingerprints) -> None:
        self._context, self._backend, self._fingerprints = context, backend, fingerprints
        self.queue = Queue(f"payers:{context.shop}", self._read_order)

    async def start(self, transaction: Transaction) -> None:
        """Queues the orders to be read, unless an earlier start's are still being read."""
        if await transaction.queued([(self.queue.name, _KEY)]):
            return
        limits = self._context.policy.limits
        await transaction.bulk_connection()
        for number in await abuse.orders_of_unidentified(
            transaction.sql,
            *(self._context.shop, limits.customer_days, limits.mark_days),
            has_new_key=len(self._fingerprints.key_ids) > 1,
        ):
            transaction.enqueue(self.queue.name, _KEY, number)

    async def identify(self, transaction: Transaction, order: str, email: str | None) -> None:
        """Takes in who paid for an order."""
        payer = Payer.of(email, self._fingerprints, self._context.customers)
        await abuse.identify(transaction, self._context.shop, order, payer)

    async def _read_order(self, job: Job) -> None:
        try:
            found = await self._backend.order(job.payload)
        except (Unavailable, Inconclusive) as error:
            if isinstance(error, Unavailable) and job.attempts < _MOST_ATTEMPTS:
                raise
            log.warning("payer_unread", shop=self._context.shop, cause=error.cause)
            return
        if found:
            async with job.transaction() as transaction:
                await self.identify(transaction, job.payload, found.email)
                job.finish()
