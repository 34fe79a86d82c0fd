"""The port to a provider of return labels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from refundry.contracts.labels import LabelStatus
from refundry.contracts.money import Money
from refundry.contracts.personal_data import Parcel, Recipient


@dataclass(frozen=True)
class Rate:
    """One price for which a shipment's label can be bought."""

    id: str
    carrier: str
    service: str
    price: Money


@dataclass(frozen=True)
class Shipment:
    """A return as the provider shows it. Its status is `ordered` until its label is bought."""

    id: str
    status: LabelStatus
    # Its label costs real money, as opposed to the provider's test mode.
    live: bool
    rates: tuple[Rate, ...] = ()
    cost: Money | None = None
    label: Parcel | None = field(default=None, repr=False)
    refund_refused: bool = False


class Labels(ABC):
    """Return labels. A refusal raises `Declined`, and any uncertain answer `Unavailable`."""

    @abstractmethod
    async def find(self, id_or_reference: str) -> Shipment | None:
        """Reads a shipment, with what its carrier says now. None if there is none."""

    @abstractmethod
    async def create(self, reference: str, customer: Recipient) -> Shipment:
        """Makes a shipment from the customer to the shop, which costs nothing."""

    @abstractmethod
    async def buy(self, shipment: Shipment, rate: Rate) -> Shipment:
        """Buys a shipment's label. The provider sells one for each shipment, and no second."""

    @abstractmethod
    async def void(self, shipment: Shipment) -> Shipment:
        """Cancels a label, and asks for its price back."""
