"""Declares understanding's subscriber. Only a ticket that needs the model ever waits for it."""

from collections.abc import Mapping

from refundry.contracts.tickets import TicketUpdated
from refundry.contracts.topics import TICKETS
from refundry.runtime.messaging.batch import Batch, traced
from refundry.runtime.messaging.broker import ServiceRouter
from refundry.understanding.jobs.tickets import TicketReader


def subscribe(readers: Mapping[str, TicketReader], router: ServiceRouter) -> None:
    @router.topic(TICKETS)
    async def on_tickets(batch: Batch) -> None:
        """Reads what is new on tickets: at once if patterns are enough, or else as a job."""
        transaction, events = batch.transaction, batch.of(TicketUpdated)
        # An update must not overtake an earlier one on its ticket that is still being read.
        waiting = await transaction.queued(
            [(readers[event.shop].queue.name, event.data.case_id) for event in events]
        )
        for event in events:
            reader, update = readers[event.shop], event.data
            job = reader.queue.name, update.case_id
            with traced(event):
                if job not in waiting and (read := reader.read_by_pattern(update)):
                    transaction.publish(event.shop, read)
                else:
                    transaction.enqueue(*job, update.model_dump_json())
                    waiting.add(job)
