"""The port to a provider's disputes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from refundry.contracts.disputes import DisputeRecord


@dataclass(frozen=True)
class DisputeFile:
    record: DisputeRecord
    shipped_to: str = field(default="", repr=False)
    live: bool = False


@dataclass(frozen=True)
class Exhibit:
    name: str = field(repr=False)
    content: bytes = field(repr=False)


class Disputes(ABC):
    """Any answer that is not certain raises `Unavailable`; a certain refusal, `Declined`."""

    # If not, asking twice could respond twice.
    takes_key: bool

    @abstractmethod
    async def since(self, moment: datetime) -> dict[str, bool]:
        """The ids of the disputes opened since then, and whether each has ended."""

    @abstractmethod
    async def read(self, dispute_id: str) -> DisputeFile | None:
        """As it stands now."""

    @abstractmethod
    async def stage(self, dispute_id: str, text: str, exhibits: Sequence[Exhibit]) -> None:
        """Puts the evidence in place, the pack first, without submitting it. Safe to repeat."""

    @abstractmethod
    async def submit(self, dispute_id: str, key: str) -> None:
        """Sends what is staged to the bank."""

    @abstractmethod
    async def accept(self, dispute_id: str, key: str) -> None:
        """Concedes."""

    async def order_warned_of(self, warning_id: str) -> str | None:
        """The order that an early fraud warning is about, while the warning stands."""
        return None
