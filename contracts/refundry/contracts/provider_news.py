"""The events that pass on a provider's webhooks.

Each is only a pointer: whoever acts on it reads afresh.
"""

from typing import Literal

from pydantic import Field

from refundry.contracts import topics
from refundry.contracts.base import Reference
from refundry.contracts.envelope import Payload


class ProviderNews(Payload):
    """A notification that a refund, dispute, fraud warning or shipment has changed."""

    event_type = "refundry.provider_news.v1"
    topic = topics.SIGNALS

    news_id: Reference
    about: Literal["refund", "dispute", "fraud_warning", "shipment"]
    object_id: Reference
    refund_key: Reference | None = Field(default=None, description="Set if the refund is ours.")

    @property
    def identity(self) -> str:
        return self.news_id

    def partition_key(self, shop: str) -> str:
        return f"{shop}:{self.object_id}"


class ProviderNewsRelayed(ProviderNews):
    """News of a dispute, a shipment or one of our refunds, passed on to the executor."""

    event_type = "refundry.provider_news_relayed.v1"
    topic = topics.COMMANDS
