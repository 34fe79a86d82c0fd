"""Polls a shop's disputes, because a provider's events can be lost and Shopify sends us none."""

from datetime import datetime, timedelta

from refundry.decision.domain.shop_context import ShopContext
from refundry.decision.jobs.disputes import dispute_queue, unreadable_alert
from refundry.decision.store import disputes
from refundry.ports.disputes import Disputes
from refundry.ports.errors import Unavailable
from refundry.runtime.db.database import Transaction, now
from refundry.runtime.jobs.workers import Job, Queue
from refundry.runtime.telemetry.logs import log

# Longer than any bank leaves a dispute waiting for our response.
_LOOKED_BACK = timedelta(days=120)


class DisputePoller:
    """Queues a read of each dispute that is open or new. One that ended before we began is not."""

    def __init__(self, context: ShopContext, provider: Disputes | None, every: timedelta) -> None:
        self._context, self._provider, self._every = context, provider, every
        self._unlisted_since: datetime | None = None
        self.queue = Queue(f"dispute-poll:{context.shop}", self._poll)

    async def start(self, transaction: Transaction) -> None:
        transaction.set_timer(self.queue.name, "poll", now() if self._provider else None)

    async def _poll(self, job: Job) -> None:
        assert self._provider is not None
        shop, pool = self._context.shop, job.database.pool
        known = await disputes.known(pool, shop)
        due = {dispute for dispute, ended in known.items() if not ended}
        try:
            began = await disputes.registered_at(pool, shop)
            listed = await self._provider.since(now() - _LOOKED_BACK)
            due |= {dispute for dispute, ended in listed.items() if not ended}
            if listed.keys() - known.keys() - due:
                due |= (
                    await self._provider.since(max(began, now() - _LOOKED_BACK))
                ).keys() - known.keys()
        except Unavailable as error:
            log.warning("disputes_not_polled", shop=shop, cause=error.cause)
            self._unlisted_since = self._unlisted_since or now()
        else:
            self._unlisted_since = None
        for dispute in due:
            await job.database.nudge(dispute_queue(shop), dispute)
        async with job.transaction() as transaction:
            since = self._unlisted_since
            if since and now() - since > self._context.policy.deadlines.shop:
                transaction.publish(shop, unreadable_alert(f"list-{now():%Y-%m}"))
            transaction.set_timer(self.queue.name, "poll", now() + self._every)
            job.finish()
