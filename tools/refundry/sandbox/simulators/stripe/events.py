"""Sends Stripe's signed events. A test can hold them back, and let them go in any order."""

import hmac
import json
import secrets
import time

from refundry.sandbox.simulators.sender import WebhookSender
from refundry.sandbox.simulators.stripe.objects import Json


class StripeEventSender(WebhookSender):
    """Signs and posts events as Stripe does."""

    def __init__(self) -> None:
        super().__init__(self.signed)
        self.secret = f"whsec_{secrets.token_hex(16)}"
        # Every event, oldest first, whether or not it was delivered.
        self.log: list[Json] = []
        # While this is set, events pile up in it instead of being sent.
        self.withheld: list[bytes] | None = None

    def signed(self, body: bytes, at: float | None = None) -> dict[str, str]:
        moment = str(int(at or time.time()))
        signature = hmac.new(self.secret.encode(), f"{moment}.".encode() + body, "sha256")
        return {
            "content-type": "application/json; charset=utf-8",
            "stripe-signature": f"t={moment},v1={'0' * 64},v1={signature.hexdigest()}",
        }

    def announce(self, kind: str, subject: Json) -> None:
        event = {"object": "event", "id": f"evt_{secrets.token_hex(12)}", "type": kind}
        self.log.append(event | {"created": int(time.time()), "data": {"object": subject}})
        body = json.dumps(self.log[-1], indent=2).encode()
        if self.withheld is None:
            self.post(body)
        else:
            self.withheld.append(body)
