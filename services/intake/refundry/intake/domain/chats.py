"""Turns a messaging or chat conversation into entries, once its session has gone quiet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from refundry.contracts.tickets import AgentActed, Message, NonMessageEntry
from refundry.intake.domain.audits import MAX_COMMENT_CHARACTERS
from refundry.ports.helpdesk_chats import ChatMessage
from refundry.ports.helpdesk_records import History

_WATCHED_FOR = timedelta(days=7)
_ENDED = ("solved", "closed")

Entries = list[Message | NonMessageEntry]


@dataclass(frozen=True)
class Chat:
    """A ticket's conversation, of which the first `passed_on` messages have been read before.

    Its messages are counted apart from the audits, which Zendesk fills in only afterwards.
    """

    history: History
    messages: Sequence[ChatMessage]
    passed_on: int
    own_user: int
    now: datetime
    idle: timedelta

    def is_ready(self, from_audits: Entries) -> bool:
        """Says whether the unread messages go on now. Nothing from an audit may overtake them."""
        unread = self.messages[self.passed_on :]
        # While a bot has the conversation, its ticket cannot be written to.
        if not unread or self.history.ticket.support_type == "ai_agent":
            return False
        return bool(from_audits) or self._quiet_for >= self.idle or any(map(self._by_agent, unread))

    def joined_to(
        self, from_audits: Entries, since: datetime, safe: Callable[[str], str]
    ) -> Entries:
        """Adds an agent's take-over, and the customer's words after `since` as one message."""
        entries, ticket = list(from_audits), self.history.ticket
        said = [m for m in self.messages[self.passed_on :] if m.by_customer and m.at >= since]
        text = "\n".join(filter(None, (message.text for message in said)))
        if text and ticket.status not in _ENDED:
            message = Message(
                **self._place(said[-1].at),
                text=safe(text) if len(text) <= MAX_COMMENT_CHARACTERS else None,
                # Anyone can type any address into a chat.
                flagged=True,
            )
            entries.insert(sum(entry.at <= message.at for entry in entries), message)
        if agents := next(filter(self._by_agent, self.messages), None):
            # First, so that no case begins on a conversation that an agent has joined.
            agent_id = agents.author_id or ticket.assignee_id or self.own_user
            entries.insert(
                0, AgentActed(**self._place(agents.at), act="replied", agent_id=agent_id)
            )
        return entries

    @property
    def next_look(self) -> datetime | None:
        """When to read it again unprompted, since a message need not set off any trigger."""
        quiet_for = self._quiet_for
        if self.history.ticket.status in _ENDED or quiet_for > _WATCHED_FOR:
            return None
        if quiet_for < self.idle:
            return self.now + self.idle - quiet_for
        return None if any(map(self._by_agent, self.messages)) else self.now + quiet_for

    @property
    def _quiet_for(self) -> timedelta:
        began = self.history.audits[0].created_at
        return self.now - max((message.at for message in self.messages), default=began)

    def _by_agent(self, message: ChatMessage) -> bool:
        is_staff = message.author == "agent" or self.history.is_agent(message.author_id)
        return is_staff and not message.by_customer and message.author_id != self.own_user

    def _place(self, at: datetime) -> dict[str, Any]:
        """Places an entry at the ticket's first audit if it opens the ticket, else at its last."""
        audits = self.history.audits
        position = len(audits) if any(m.by_customer for m in self.messages[: self.passed_on]) else 1
        place = {"position": position, "audit_id": audits[-1].id, "at": at}
        return place | {"chat_position": len(self.messages)}
