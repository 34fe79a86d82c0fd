"""The events of a ticket's conversation log, which lists its comments and its chat messages."""

from typing import Any

from pydantic import AwareDatetime, Field

from refundry.contracts.base import Record
from refundry.ports.helpdesk_chats import ChatMessage


class _Author(Record):
    type: str = ""
    user_id: int | None = Field(default=None, alias="zen:support:user_id")


class LogEvent(Record):
    """A comment, a message, or something else that the log lists."""

    type: str
    created_at: AwareDatetime
    author: _Author | None = None
    content: Any = Field(default=None, repr=False)

    @property
    def message(self) -> ChatMessage | None:
        if self.type != "Messaging::ConversationMessage" or self.author is None:
            return None
        kind, user_id = self.author.type, self.author.user_id or 0
        text = self.content.get("text") if isinstance(self.content, dict) else None
        # Bots and rules write as user -1.
        author = "bot" if kind == "agent" and user_id < 0 else kind
        return ChatMessage(self.created_at, author, max(user_id, 0) or None, str(text or ""))
