"""Turns an update of a ticket into its reading, by patterns or with the model."""

from functools import partial

from refundry.contracts.tickets import Message, Reading, TicketRead, TicketUpdated
from refundry.runtime.config.articles import load_passages
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.model_budget import may_call_model
from refundry.runtime.jobs.workers import Job, Queue
from refundry.understanding.domain.prediction import Model
from refundry.understanding.jobs.shop_reader import ShopReader

# Characters. A longer text could hold up the tickets behind it, so it is read on the side.
_MOST_READ_AT_ONCE = 4000


class TicketReader:
    """Reads one shop's tickets, and handles its queue for the model."""

    def __init__(self, settings: Settings, shop: str, model: Model | None) -> None:
        self.queue = Queue(f"model:{shop}", self._read_slowly)
        self._shop, self._budget = shop, settings.model
        own = settings.shops[shop]
        passages = load_passages(settings, shop)
        self._reader = ShopReader(model, own.order_pattern, own.escalation.words, passages)

    def read_by_pattern(self, update: TicketUpdated) -> TicketRead | None:
        """Returns the reading, or None if the update is long or needs the model."""
        messages = [entry for entry in update.entries if isinstance(entry, Message)]
        if sum(len(message.text or "") for message in messages) > _MOST_READ_AT_ONCE:
            return None
        drafts = [self._reader.draft(m, opens_form=_opens_form(update, m)) for m in messages]
        if self._reader.model and any(draft.is_prose for draft in drafts):
            return None
        return _as_read(update, [self._reader.by_pattern(draft) for draft in drafts])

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
