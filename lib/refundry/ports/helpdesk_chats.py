"""The helpdesk port's records of messaging and chat, whose messages are no comments."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from refundry.ports.helpdesk_records import History

_CHANNELS = {"chat", "native_messaging", "whatsapp", "sunshine_conversations_api"}
_CHAT_EVENT = "ChatStartedEvent"


@dataclass(frozen=True)
class ChatMessage:
    """One message of a conversation. `author` is Zendesk's word for the kind of its writer."""

    at: datetime
    author: str
    author_id: int | None = None
    text: str = field(default="", repr=False)

    @property
    def by_customer(self) -> bool:
        # The first is documented, and the second is what accounts are reported to send.
        return self.author in ("user", "end-user")


def is_chat(history: History) -> bool:
    """Says whether a ticket began in messaging or chat."""
    ticket, first = history.ticket, history.audits[0].events if history.audits else ()
    by_channel = ticket.from_messaging_channel or ticket.via.channel in _CHANNELS
    return bool(history.audits) and (by_channel or any(e.type == _CHAT_EVENT for e in first))


def agents_messages_in_audits(history: History) -> Iterator[ChatMessage]:
    """Yields, without their words, the agents' messages that have been filled into the audits."""
    for audit in history.audits:
        for event in audit.events:
            match event.type == _CHAT_EVENT and event.value:
                case {"history": [*entries]}:
                    yield from (
                        ChatMessage(audit.created_at, "agent") for e in entries if _is_agents(e)
                    )


def _is_agents(entry: object) -> bool:
    kind = (entry.get("type"), entry.get("actor_type")) if isinstance(entry, dict) else None
    return kind == ("ChatMessage", "agent")
