"""Alerts for a shop's owners. They share a topic with the notices."""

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


class OversightAlert(OversightChanged):
    """An order to open a ticket for the owner about a recommendation or a tightening."""

    event_type = "refundry.oversight_alert.v1"
    topic = topics.NOTICES

    owners: People
