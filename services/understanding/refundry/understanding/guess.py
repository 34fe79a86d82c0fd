"""The one interface behind which the readers of prose differ."""

from dataclasses import dataclass
from typing import Protocol

from refundry.contracts.codes import ClaimReason, Intent, Remedy

LEAST_CONFIDENCE = 0.80


@dataclass(frozen=True)
class Guess:
    """What a reader made of some prose. Nothing in it has been checked."""

    intent: Intent
    confidence: float
    # A reader that only classifies leaves the rest to the pattern and the plain phrases.
    extracts: bool = False
    order_number: str | None = None
    reason: ClaimReason | None = None
    remedy: Remedy | None = None
    items: tuple[str, ...] = ()
    amount: str | None = None
    address: str | None = None

    @property
    def is_sure(self) -> bool:
        return LEAST_CONFIDENCE <= self.confidence <= 1


class Model(Protocol):
    async def guess(self, words: str) -> Guess | None:
        """Never raises: any failure is simply no answer."""
