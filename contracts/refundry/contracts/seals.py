"""The events that close a period of the audit log.

A seal says what its period holds, so that a case or a tail that is dropped from it is missed.
"""

from datetime import date

from pydantic import Field

from refundry.contracts import topics
from refundry.contracts.base import Digest
from refundry.contracts.envelope import Payload
from refundry.contracts.money import Money


class Seal(Payload):
    """The base of the events that give the counts, totals and digest of one period's records."""

    period: int = Field(ge=1, description="It covers the shop's records that name this period.")
    day: date = Field(description="The last of the shop's days that had ended by then.")
    counts: dict[str, int] = Field(description="By type of event.")
    totals: tuple[Money, ...] = Field(description="What was ordered, or posted, by currency.")
    digest: Digest = Field(description="SHA-256 of the records' hex digests, sorted and joined.")

    @property
    def identity(self) -> str:
        return str(self.period)


class DecisionsSealed(Seal):
    """Closes a period of one shop's decisions."""

    event_type = "refundry.decisions_sealed.v1"
    topic = topics.DECISIONS


class OutcomesSealed(Seal):
    """Closes a period of one shop's outcomes."""

    event_type = "refundry.outcomes_sealed.v1"
    topic = topics.OUTCOMES
