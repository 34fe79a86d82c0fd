"""Alerts for a shop's owners. They share a topic with the notices."""

from pydantic import Field

from refundry.contracts import topics
from refundry.contracts.decisions import OversightChanged, People
from refundry.contracts.envelope import Payload
from refundry.contracts.operations import Spike


class SpikeAlert(Payload):
    """An order to open a ticket for the owner, because a spike has paused payouts."""

    event_type = "refundry.spike_alert.v1"
    topic = topics.NOTICES

    sequence: int
    spike: Spike
    owners: People

    @property
    def identity(self) -> str:
        return str(self.sequence)


class PermissionRefused(Payload):
    """A provider's refusal of the executor's credential. No lasting topic may hold its words."""

    event_type = "refundry.permission_refused.v1"
    topic = topics.DELIVERIES

    pause_seen: int = Field(description="The last pause or resume before the call was made.")
    cause: str = Field(description="The provider's code and message.")
    remedy: str

    @property
    def identity(self) -> str:
        return str(self.pause_seen)


class PermissionAlert(PermissionRefused):
    """An order to open a ticket for the owner, because a missing permission has paused payouts."""

    event_type = "refundry.permission_alert.v1"
    topic = topics.NOTICES

    owners: People


class OversightAlert(OversightChanged):
    """An order to open a ticket for the owner about a recommendation or a tightening."""

    event_type = "refundry.oversight_alert.v1"
    topic = topics.NOTICES

    owners: People
