"""Counts the photos that were pasted into messages, which a ticket's audits do not list."""

from collections.abc import Sequence

from refundry.contracts.tickets import Message, NonMessageEntry
from refundry.intake.domain.photos import is_photo
from refundry.ports.helpdesk import Helpdesk
from refundry.ports.helpdesk_records import History


async def with_inline_photos(
    entries: Sequence[Message | NonMessageEntry], history: History, zendesk: Helpdesk
) -> list[Message | NonMessageEntry]:
    """Counts the photos pasted into messages that have none attached. That takes one more call."""

    def may_have_one(entry: Message | NonMessageEntry) -> bool:
        comment = history.audits[entry.position - 1].comment
        wanted = isinstance(entry, Message) and not (entry.photos or entry.automatic)
        return wanted and comment is not None and comment.has_inline_image

    files = await zendesk.attachments(history.ticket.id) if any(map(may_have_one, entries)) else {}
    return [
        entry.model_copy(update={"photos": sum(map(is_photo, files.get(entry.audit_id, ())))})
        if may_have_one(entry)
        else entry
        for entry in entries
    ]
