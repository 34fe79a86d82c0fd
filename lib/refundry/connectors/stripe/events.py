"""Checks the signature of a Stripe event, and reduces it to a pointer."""

from typing import Any, Literal

import stripe

from refundry.connectors.stripe.records import KEY_METADATA
from refundry.contracts.base import Record, Reference
from refundry.contracts.ids import our_key
from refundry.contracts.provider_news import ProviderNews
from refundry.ports.gateway import GatewayEvent

# Stripe signs each attempt afresh, so an honest delivery is never older than this.
_TOLERANCE_S = 300
_SUBJECTS: dict[str, Literal["refund", "dispute", "fraud_warning"]] = {
    "refund": "refund",
    "dispute": "dispute",
    "radar.early_fraud_warning": "fraud_warning",
}


def is_signed(body: bytes, header: str, secret: str) -> bool:
    """Says whether an event was signed with this secret in the last five minutes."""
    try:
        # Left out, the tolerance would not be checked at all.
        stripe.WebhookSignature.verify_header(body.decode(), header, secret, _TOLERANCE_S)
    except (stripe.SignatureVerificationError, ValueError, TypeError):
        return False
    return True


class _Object(Record):
    object: str
    id: Reference | None = None
    metadata: dict[str, Any] | None = None


class _Data(Record):
    object: _Object


class StripeEvent(GatewayEvent):
    """An event, reduced to the object that it is about."""

    id: Reference
    data: _Data

    def as_news(self) -> ProviderNews | None:
        subject = self.data.object
        key = our_key(str((subject.metadata or {}).get(KEY_METADATA)))
        about = _SUBJECTS.get(subject.object)
        if about is None or subject.id is None or (about == "refund" and key is None):
            return None
        return ProviderNews(news_id=self.id, about=about, object_id=subject.id, refund_key=key)
