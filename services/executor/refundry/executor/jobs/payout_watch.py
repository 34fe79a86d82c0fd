"""Follows one shop's sent payouts at the provider, by polling and by its events."""

from functools import partial

from refundry.executor.jobs.payout_steps import PayoutSteps, take_in_results
from refundry.executor.store import ledger
from refundry.executor.store.ledger import LoadedPayout
from refundry.ports.backend import Backend
from refundry.ports.errors import Unavailable
from refundry.runtime.db.database import Transaction
from refundry.runtime.jobs.workers import Job, Queue


class PayoutWatcher:
    """Handles one shop's queues for reading what became of payouts."""

    def __init__(self, shop: str, backend: Backend, steps: PayoutSteps) -> None:
        self._shop, self._backend, self._steps = shop, backend, steps
        self.queues = (
            Queue(ledger.watching_queue(shop), self._watch),
            Queue(ledger.news_queue(shop), self._read_announced_refund),
        )

    async def _watch(self, job: Job) -> None:
        """Reads a refund again until it can change no more, as the provider may not announce it."""
        payout = (await self._steps.load(job.key)).payout
        try:
            details, done = await self._steps.look(job, payout)
        except Unavailable:
            details = done = None

        def take_in(transaction: Transaction, loaded: LoadedPayout) -> None:
            before = loaded.payout.steps
            payout = self._steps.apply(partial(take_in_results, details, done), transaction, loaded)
            if payout.steps == before:
                # Only to check the version: the timer must not come from a stale payout.
                ledger.save(transaction, self._shop, payout, version_read=loaded.version)
            transaction.set_timer(job.queue, job.key, self._steps.next_look(payout))
            job.finish()

        await self._steps.run(job, take_in)

    async def _read_announced_refund(self, job: Job) -> None:
        """Reads the refund that an event named, as events come late, twice and out of order."""
        refund = await self._backend.gateway.announced_refund(job.payload)
        if refund and (key := refund.key):
            await self._steps.change(job, lambda payout: payout.reported(key, refund))
