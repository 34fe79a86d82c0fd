"""Wires understanding together. Only a ticket that needs the model ever waits for it."""

from typing import TYPE_CHECKING

from refundry.contracts.tickets import (
    AgentActed,
    Click,
    Message,
    Reading,
    TicketRead,
    TicketUpdated,
)
from refundry.runtime.database import Transaction
from refundry.runtime.service import Context, Service, method_of
from refundry.runtime.work import Job, Queue
from refundry.understanding.order_numbers import OrderNumbers
from refundry.understanding.reader import Draft

if TYPE_CHECKING:
    from refundry.understanding.model import ModelReader

# Each of these can take the model's whole time-out. Earlier messages in one update go without.
_MODEL_CALLS_PER_UPDATE = 5

Drafted = list[Draft | AgentActed | Click]


class ShopReader:
    def __init__(self, shop: str, pattern: str, model: "ModelReader | None") -> None:
        self.queue = Queue(f"model:{shop}", self._read_with_model)
        self._shop = shop
        self._numbers = OrderNumbers(pattern)
        self._model = model

    async def receive(self, transaction: Transaction, update: TicketUpdated) -> None:
        drafts = self._draft(update)
        needs_model = self._model and any(isinstance(d, Draft) and d.is_prose for d in drafts)
        # An update must not overtake an earlier one on its ticket that is still with the model.
        if needs_model or await transaction.is_queued(self.queue.name, update.case_id):
            transaction.enqueue(self.queue.name, update.case_id, update.model_dump_json())
        else:
            entries = [d.by_pattern() if isinstance(d, Draft) else d for d in drafts]
            transaction.publish(self._shop, _as_read(update, entries))

    async def _read_with_model(self, job: Job) -> None:
        update = TicketUpdated.model_validate_json(job.payload)
        drafts = self._draft(update)
        prose = [draft for draft in drafts if isinstance(draft, Draft) and draft.is_prose]
        entries: list[Reading | AgentActed | Click] = []
        for draft in drafts:
            if not isinstance(draft, Draft):
                entries.append(draft)
            elif self._model and draft.is_prose:
                asks = draft in prose[-_MODEL_CALLS_PER_UPDATE:]
                entries.append(
                    draft.by_model(await self._model.guess(draft.words) if asks else None)
                )
            else:
                entries.append(draft.by_pattern())
        async with job.transaction() as transaction:
            transaction.publish(self._shop, _as_read(update, entries))
            job.finish()

    def _draft(self, update: TicketUpdated) -> Drafted:
        on_form = update.origin != "plain"
        return [
            Draft(entry, self._numbers, opens_form=on_form and entry.position == 1)
            if isinstance(entry, Message)
            else entry
            for entry in update.entries
        ]


def _as_read(update: TicketUpdated, entries: list[Reading | AgentActed | Click]) -> TicketRead:
    return TicketRead(**update.model_dump(exclude={"entries"}), entries=tuple(entries))


async def build(context: Context) -> Service:
    settings, model = context.settings, None
    if settings.model:
        # The SDK takes most of a second to import, so it is loaded only where it is used.
        from refundry.understanding.model import ModelReader

        model = await ModelReader.open(settings, settings.model, context.resources)
    readers = {
        name: ShopReader(name, shop.order_pattern, model) for name, shop in settings.shops.items()
    }
    return Service(
        handlers={TicketUpdated: method_of(readers, ShopReader.receive)},
        queues=[reader.queue for reader in readers.values()],
    )
