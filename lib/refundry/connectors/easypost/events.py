"""Checks the signature of an EasyPost event, and reduces it to a pointer."""

import hmac
import unicodedata

from refundry.contracts.base import Record, Reference
from refundry.contracts.provider_news import ProviderNews
from refundry.ports.gateway import GatewayEvent


def is_signed(body: bytes, header: str, secret: str) -> bool:
    """Says whether an event was signed with this secret. The signature covers no time."""
    key = unicodedata.normalize("NFKD", secret).encode()
    expected = f"hmac-sha256-hex={hmac.new(key, body, 'sha256').hexdigest()}"
    return hmac.compare_digest(expected.encode(), header.encode())


class _Result(Record):
    object: str = ""
    shipment_id: Reference | None = None


class EasyPostEvent(GatewayEvent):
    """An event, reduced to the shipment whose tracker it is about."""

    id: Reference
    result: _Result = _Result()

    def as_news(self) -> ProviderNews | None:
        if self.result.object != "Tracker" or self.result.shipment_id is None:
            return None
        return ProviderNews(news_id=self.id, about="shipment", object_id=self.result.shipment_id)
