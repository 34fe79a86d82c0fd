"""Counts the photos in messages, pasted ones included, and takes a fingerprint of each."""

import asyncio
from collections.abc import Sequence

from refundry.contracts.tickets import Message, NonMessageEntry
from refundry.intake.domain.photos import is_photo
from refundry.ports.errors import Unavailable
from refundry.ports.helpdesk import Helpdesk
from refundry.ports.helpdesk_records import Attachment, History
from refundry.runtime.config.fingerprints import Fingerprints
from refundry.runtime.telemetry.logs import log

# For one read of a ticket. A photo beyond these is passed on as unchecked, for a person to see.
MOST_PHOTOS = 20
MOST_PHOTO_BYTES = 25 * 2**20
# Half of a job's default lease.
_DOWNLOADS_TIMEOUT_S = 15


async def with_photos(
    entries: Sequence[Message | NonMessageEntry],
    history: History,
    zendesk: Helpdesk,
    keys: Fingerprints,
    *,
    may_retry: bool,
) -> list[Message | NonMessageEntry]:
    """Completes each message with its photos. While `may_retry`, a failed download raises."""
    photos = await _photos_by_audit(entries, history, zendesk)
    files = [file for found in photos.values() for file in found if file.size <= MOST_PHOTO_BYTES]
    taken = await _fingerprints(files[:MOST_PHOTOS], zendesk, keys, may_retry=may_retry)

    def completed(message: Message, own: Sequence[Attachment]) -> Message:
        return message.replace(
            photos=len(own),
            photo_fingerprints=tuple(dict.fromkeys(f for file in own for f in taken.get(file, ()))),
            photo_unchecked=any(file not in taken for file in own),
        )

    return [
        completed(entry, photos[entry.audit_id])
        if isinstance(entry, Message) and entry.audit_id in photos
        else entry
        for entry in entries
    ]


async def _photos_by_audit(
    entries: Sequence[Message | NonMessageEntry], history: History, zendesk: Helpdesk
) -> dict[int, list[Attachment]]:
    """Lists the photos that people sent. Pasted ones take one more call: audits omit them."""
    comments = {
        entry.audit_id: comment
        for entry in entries
        if isinstance(entry, Message) and not entry.automatic
        if (comment := history.audits[entry.position - 1].comment)
    }
    has_pasted = any(comment.has_inline_image for comment in comments.values())
    listed = await zendesk.attachments(history.ticket.id) if has_pasted else {}
    return {
        audit_id: photos
        for audit_id, comment in comments.items()
        if (photos := list(filter(is_photo, listed.get(audit_id, comment.attachments))))
    }


async def _fingerprints(
    files: Sequence[Attachment], zendesk: Helpdesk, keys: Fingerprints, *, may_retry: bool
) -> dict[Attachment, tuple[str, ...]]:
    """Downloads one file at a time, and returns the fingerprints of those that could be read."""
    taken = {}
    deadline = asyncio.get_running_loop().time() + _DOWNLOADS_TIMEOUT_S
    for file in files:
        try:
            async with asyncio.timeout_at(deadline):
                content = await zendesk.download(file)
        except TimeoutError:
            log.warning("photo_unchecked", cause="the downloads took too long")
            break
        except Unavailable as error:
            if may_retry:
                raise
            log.warning("photo_unchecked", cause=error.cause)
            continue
        if content:
            taken[file] = await asyncio.to_thread(keys.of_photo, content)
    return taken
