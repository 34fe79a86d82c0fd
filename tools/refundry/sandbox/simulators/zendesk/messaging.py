"""A brand's messaging, whose messages make no audit and set off no trigger."""

import secrets
from datetime import datetime

from refundry.sandbox.simulators.zendesk.account import (
    SYSTEM,
    Account,
    SimulatedTicket,
    SimulatedUser,
    stamp,
    via_channel,
)


class SimulatedMessaging:
    """Writes in conversations as a visitor, an agent or a bot would."""

    def __init__(self, account: Account, brand_id: int) -> None:
        self._account, self._brand_id = account, brand_id

    def start(self, email: str | None, text: str) -> SimulatedTicket:
        """Opens a conversation, for a visitor who has typed this address or none."""
        visitor = self._account.user(email or f"{secrets.token_hex(4)}@visitor.example")
        visitor.email = email
        changes = {
            "brand_id": self._brand_id,
            "ticket_form_id": self._account.default_form_id,
            "subject": f"Conversation with {visitor.name}",
            "comment": {"body": f"Conversation with {visitor.name}", "public": False},
        }
        ticket = self._account.create(visitor, changes, via_channel("native_messaging"))
        self.say(ticket, "Hello! How can we help?", by=SYSTEM)
        self.say(ticket, text)
        return ticket

    def say(
        self,
        ticket: SimulatedTicket,
        text: str,
        *,
        by: SimulatedUser | None = None,
        at: datetime | None = None,
    ) -> None:
        by = by or self._account.users[ticket.properties["requester_id"]]
        kind = {"system": "bot", "end-user": "user"}.get(by.role, "agent")
        ticket.chat.append(
            {
                "id": secrets.token_hex(13).upper(),
                "type": "Messaging::ConversationMessage",
                "created_at": stamp(at),
                "author": {"type": kind, "zen:support:user_id": by.id},
                "content": {"type": "text", "text": text},
                "attachments": [],
            }
        )

    def end_session(self, ticket: SimulatedTicket) -> None:
        """Fills the messages into the first audit, and adds the transcript as a public comment."""
        history = [
            {
                "type": "ChatMessage",
                "actor_type": one["author"]["type"].replace("user", "end-user"),
                "message": one["content"]["text"],
            }
            for one in ticket.chat
        ]
        event = {"id": self._account.new_id(), "type": "ChatStartedEvent"}
        ticket.audits[0]["events"].append(event | {"value": {"history": history}})
        comment = {"body": "\n".join(one["message"] for one in history), "public": True}
        # Whose comment that is, is not documented. The visitor's would be the most misleading.
        visitor = self._account.users[ticket.properties["requester_id"]]
        via = via_channel("chat_transcript")
        self._account.change(ticket, visitor, {"comment": comment}, via=via)
