"""Sends signed webhooks, indented and with a trailing newline as Zendesk's are."""

import base64
import hmac
import json
import secrets
from collections import Counter

from refundry.sandbox.simulators.sender import WebhookSender
from refundry.sandbox.simulators.zendesk.account import stamp


class ZendeskWebhookSender(WebhookSender):
    """Signs and posts a ticket's id as a trigger's webhook does."""

    def __init__(self) -> None:
        super().__init__(self.signed)
        self.secret = secrets.token_urlsafe(32)
        self.template = json.dumps({"ticket_id": "{{ticket.id}}"}, indent=2) + "\n"
        self.sent: Counter[int] = Counter()
        # While this is set, pointers pile up in it instead of being sent.
        self.withheld: list[int] | None = None

    def signed(self, body: bytes) -> dict[str, str]:
        timestamp = stamp()
        signature = hmac.digest(self.secret.encode(), timestamp.encode() + body, "sha256")
        return {
            "content-type": "application/json; charset=utf-8",
            "x-zendesk-webhook-invocation-id": secrets.token_hex(13).upper(),
            "x-zendesk-webhook-signature": base64.b64encode(signature).decode(),
            "x-zendesk-webhook-signature-timestamp": timestamp,
        }

    def announce(self, ticket_id: int) -> None:
        self.sent[ticket_id] += 1
        if self.withheld is None:
            self.send(ticket_id)
        else:
            self.withheld.append(ticket_id)

    def send(self, ticket_id: int) -> None:
        self.post(self.template.replace("{{ticket.id}}", str(ticket_id)).encode())
