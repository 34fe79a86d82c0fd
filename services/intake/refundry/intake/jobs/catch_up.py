"""Finds the tickets whose webhooks were lost, and queues them as a webhook would have."""

from datetime import datetime, timedelta

from refundry.intake import store
from refundry.ports.helpdesk import ChangedTicket, Helpdesk, NotAnAdministrator
from refundry.ports.helpdesk_records import TAG_PREFIX
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import Database, now
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.jobs.workers import Job, Queue

# A customer's reply would have reopened the ticket, so there is nothing on it left to read.
_SETTLED = {f"{TAG_PREFIX}completed", f"{TAG_PREFIX}rejected"}


class CatchUp:
    """Polls Zendesk's export of changed tickets, a page at a time."""

    def __init__(self, settings: Settings, zendesk: Helpdesk, ticket_queue: str) -> None:
        self._ticket_queue = ticket_queue
        self._zendesk, self._every = zendesk, settings.zendesk.catch_up_every
        self._brands = [shop.brand_id for shop in settings.shops.values()]
        self.switched_on: dict[int | None, datetime] = {}
        self.queue = Queue("catch-up", self._poll)

    async def start(self, database: Database) -> None:
        """Learns when each brand was first served, and sets the first poll's timer."""
        async with database.transaction() as transaction:
            self.switched_on = await store.register_brands(transaction.sql, self._brands)
            if not await transaction.queued([(self.queue.name, "poll")]):
                transaction.set_timer(self.queue.name, "poll", now() + self._every)

    async def _poll(self, job: Job) -> None:
        cursor = await store.load_catch_up_cursor(job.database.pool)
        try:
            page = await self._zendesk.changed_since(cursor or min(self.switched_on.values()))
        except NotAnAdministrator:
            raise RetryLater("zendesk.intake is not an administrator's", self._every) from None
        for ticket in filter(self._may_have_news, page.tickets):
            await job.database.nudge(self._ticket_queue, str(ticket.id))
        # Zendesk allows ten of these calls a minute, and six of them go on a backlog.
        wait = self._every if page.end_of_stream else min(self._every, timedelta(seconds=10))
        async with job.transaction() as transaction:
            await store.save_catch_up_cursor(transaction.sql, page.after_cursor or cursor)
            transaction.set_timer(self.queue.name, "poll", now() + wait)
            job.finish()

    def _may_have_news(self, ticket: ChangedTicket) -> bool:
        switched_on = self.switched_on.get(ticket.brand_id)
        if switched_on is None or ticket.created_at < switched_on or ticket.status == "deleted":
            return False
        return not (ticket.status in ("solved", "closed") and _SETTLED & set(ticket.tags))
