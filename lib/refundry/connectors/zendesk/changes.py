"""Lists the account's tickets as they change, through the cursor-based incremental export."""

from datetime import datetime

from pydantic import AwareDatetime

from refundry.connectors.zendesk.client import ZendeskClient
from refundry.contracts.base import Record


class NotAnAdministrator(Exception):
    """The export is for administrators only, whatever the token's scope."""


class ChangedTicket(Record):
    id: int
    # Also `deleted`, which no other endpoint shows.
    status: str
    created_at: AwareDatetime
    brand_id: int | None = None
    tags: tuple[str, ...] = ()


class Changes(Record):
    tickets: tuple[ChangedTicket, ...]
    after_cursor: str | None = None
    end_of_stream: bool


async def changed_since(zendesk: ZendeskClient, start: datetime | str) -> Changes:
    """One page, from a moment or from a cursor. To poll, keep the last cursor that was given.

    Zendesk withholds the latest minute, and allows ten of these calls a minute.
    """
    if isinstance(start, str):
        params = {"cursor": start}
    else:
        params = {"start_time": str(max(0, int(start.timestamp())))}
    answer = await zendesk.get("/incremental/tickets/cursor", params)
    if answer.status == 403:
        raise NotAnAdministrator
    return answer.parse(Changes)
