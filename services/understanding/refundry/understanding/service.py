"""Wires understanding together. Only a ticket that needs the model ever waits for it."""

import asyncio

from refundry.contracts.order_numbers import OrderNumbers
from refundry.contracts.tickets import Message, Reading, TicketRead, TicketUpdated, Wordless
from refundry.runtime.articles import passages_of
from refundry.runtime.budget import may_call_model
from refundry.runtime.database import Transaction
from refundry.runtime.service import Context, Service, method_of
from refundry.runtime.settings import Settings
from refundry.runtime.work import Job, Queue
from refundry.understanding.guess import Model
from refundry.understanding.library import Library
from refundry.understanding.reader import Draft
from refundry.understanding.readers import open_model

# Characters. A longer text could hold up the tickets behind it, so it is read on the side.
_MOST_READ_AT_ONCE = 4000


class ShopReader:
    def __init__(self, settings: Settings, shop: str, model: Model | None) -> None:
        self.queue = Queue(f"model:{shop}", self._read_slowly)
        self._shop, self._model, self._budget = shop, model, settings.model
        self._numbers = OrderNumbers(settings.shops[shop].order_pattern)
        self._library = Library(passages_of(settings, shop))

    async def receive(self, transaction: Transaction, update: TicketUpdated) -> None:
        size = sum(len(entry.text or "") for entry in update.entries if isinstance(entry, Message))
        others = (other.case_id for _, other in transaction.coming_events(TicketUpdated))
        # An update must not overtake an earlier one on its ticket that is still being read.
        if size <= _MOST_READ_AT_ONCE and not await transaction.is_queued(
            self.queue.name, update.case_id, others
        ):
            drafts = self._draft(update)
            if not (self._model and any(draft.is_prose for draft in drafts.values())):
                readings = {position: draft.by_pattern() for position, draft in drafts.items()}
                transaction.publish(self._shop, self._as_read(update, drafts, readings))
                return
        transaction.enqueue(self.queue.name, update.case_id, update.model_dump_json())

    async def _read_slowly(self, job: Job) -> None:
        update = TicketUpdated.model_validate_json(job.payload)
        drafts, readings = await asyncio.to_thread(self._draft, update), {}
        for position, draft in drafts.items():
            if self._model and draft.is_prose and await self._within_budget(job, update):
                guess = await self._model.guess(draft.prose)
                readings[position] = await asyncio.to_thread(draft.by_model, guess)
            else:
                readings[position] = await asyncio.to_thread(draft.by_pattern)
        async with job.transaction() as transaction:
            transaction.publish(self._shop, self._as_read(update, drafts, readings))
            job.finish()

    async def _within_budget(self, job: Job, update: TicketUpdated) -> bool:
        if self._budget is None or self._budget.reader == "local":
            return True
        return await may_call_model(job.database.pool, self._budget, self._shop, update.case_id)

    def _draft(self, update: TicketUpdated) -> dict[int, Draft]:
        on_form = update.origin != "plain"
        return {
            entry.position: Draft(entry, self._numbers, opens_form=on_form and entry.position == 1)
            for entry in update.entries
            if isinstance(entry, Message)
        }

    def _as_read(
        self, update: TicketUpdated, drafts: dict[int, Draft], readings: dict[int, Reading]
    ) -> TicketRead:
        def read(entry: Message | Wordless) -> Reading | Wordless:
            if not isinstance(entry, Message):
                return entry
            passage = self._library.passage_for(drafts[entry.position].words)
            return readings[entry.position].model_copy(update={"passage": passage})

        # The address is passed on only for a sender whose orders may have to be looked for.
        lacks_order = any(reading.order is None for reading in readings.values())
        return TicketRead(
            **update.model_dump(exclude={"entries", "email"}),
            email=update.email if lacks_order else None,
            entries=tuple(map(read, update.entries)),
        )


async def build(context: Context) -> Service:
    settings = context.settings
    model = await open_model(settings.model, settings.file.parent, context.resources)
    readers = {name: ShopReader(settings, name, model) for name in settings.shops}
    return Service(
        handlers={TicketUpdated: method_of(readers, ShopReader.receive)},
        queues=[reader.queue for reader in readers.values()],
    )
