"""Wires understanding together. Only a ticket that needs the model ever waits for it."""

from functools import partial

from refundry.contracts.tickets import Message, Reading, TicketRead, TicketUpdated
from refundry.runtime.config.articles import load_passages
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import Transaction
from refundry.runtime.db.model_budget import may_call_model
from refundry.runtime.jobs.workers import Job, Queue
from refundry.runtime.service import Context, Service, method_of
from refundry.understanding.domain.prediction import Model
from refundry.understanding.jobs.readers import open_model
from refundry.understanding.jobs.shop_reader import ShopReader

# Characters. A longer text could hold up the tickets behind it, so it is read on the side.
_MOST_READ_AT_ONCE = 4000


class TicketReader:
    def __init__(self, settings: Settings, shop: str, model: Model | None) -> None:
        self.queue = Queue(f"model:{shop}", self._read_slowly)
        self._shop, self._budget = shop, settings.model
        own = settings.shops[shop]
        passages = load_passages(settings, shop)
        self._reader = ShopReader(model, own.order_pattern, own.escalation.words, passages)

    async def receive(self, transaction: Transaction, update: TicketUpdated) -> None:
        messages = [entry for entry in update.entries if isinstance(entry, Message)]
        size = sum(len(message.text or "") for message in messages)
        others = (other.case_id for _, other in transaction.coming_events(TicketUpdated))
        # An update must not overtake an earlier one on its ticket that is still being read.
        if size <= _MOST_READ_AT_ONCE and not await transaction.is_queued(
            self.queue.name, update.case_id, others
        ):
            drafts = [self._reader.draft(m, opens_form=_opens_form(update, m)) for m in messages]
            if not (self._reader.model and any(draft.is_prose for draft in drafts)):
                readings = [self._reader.by_pattern(draft) for draft in drafts]
                transaction.publish(self._shop, _as_read(update, readings))
                return
        transaction.enqueue(self.queue.name, update.case_id, update.model_dump_json())

    async def _read_slowly(self, job: Job) -> None:
        update = TicketUpdated.model_validate_json(job.payload)
        may_call = partial(may_call_model, job.database.pool, self._budget, self._shop, job.key)
        readings = [
            await self._reader.read(
                entry,
                opens_form=_opens_form(update, entry),
                may_call=None if self._budget.reader == "local" else may_call,
            )
            for entry in update.entries
            if isinstance(entry, Message)
        ]
        async with job.transaction() as transaction:
            transaction.publish(self._shop, _as_read(update, readings))
            job.finish()


def _opens_form(update: TicketUpdated, message: Message) -> bool:
    return update.origin != "plain" and message.position == 1


def _as_read(update: TicketUpdated, readings: list[Reading]) -> TicketRead:
    in_order = iter(readings)
    # The address is passed on only for a sender whose orders may have to be looked for.
    # A number from prose may turn out to be none of theirs.
    lacks_order = any(reading.read_by != "form" for reading in readings)
    return TicketRead(
        **update.model_dump(exclude={"entries", "email"}),
        email=update.email if lacks_order else None,
        entries=tuple(next(in_order) if isinstance(e, Message) else e for e in update.entries),
    )


async def build(context: Context) -> Service:
    settings = context.settings
    model = await open_model(settings.model, settings.file.parent, context.resources)
    readers = {name: TicketReader(settings, name, model) for name in settings.shops}
    return Service(
        handlers={TicketUpdated: method_of(readers, TicketReader.receive)},
        queues=[reader.queue for reader in readers.values()],
    )
