"""Works out where each line's units are, from an order's fulfilments."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from pydantic import AwareDatetime

from refundry.connectors.shopify.api import Connection, Node
from refundry.connectors.shopify.basics import Identified
from refundry.connectors.shopify.lines import LineItem, LineUnits
from refundry.contracts.orders import Fulfilment, Shipment

_RECEIVED = ("DELIVERED", "PICKED_UP")
_ON_ITS_WAY = (
    "ATTEMPTED_DELIVERY",
    "CARRIER_PICKED_UP",
    "CONFIRMED",
    "DELAYED",
    "IN_TRANSIT",
    "LABEL_PRINTED",
    "LABEL_PURCHASED",
    "OUT_FOR_DELIVERY",
    "READY_FOR_PICKUP",
)
# In any other state of the order, a warehouse may be packing the units that are in no fulfilment.
NOT_BEGUN = (
    "UNFULFILLED",
    "PARTIALLY_FULFILLED",
    "OPEN",
    "ON_HOLD",
    "SCHEDULED",
    "RESTOCKED",
    "REQUEST_DECLINED",
)
NOTHING_TO_SEND = ("FULFILLED", "FULFILLMENT_NOT_REQUIRED")


class _Tracking(Node):
    company: str | None
    number: str | None
    url: str | None


class FulfillmentLines(Node):
    """A page of the lines in a fulfilment."""

    fulfillment_line_items: Connection[LineUnits]


class Fulfillment(Identified, FulfillmentLines):
    """One parcel, or one hand-over of things that need none."""

    status: str
    display_status: str | None
    created_at: AwareDatetime
    delivered_at: AwareDatetime | None
    tracking_info: tuple[_Tracking, ...]

    def shipment(self, item: LineItem, count: int, *, lost: bool) -> Shipment:
        """Says where some units of one of its lines are."""
        if not item.requires_shipping:
            return Shipment(count=count, status=Fulfilment.NO_SHIPPING, at=self.created_at)
        if self.display_status in _RECEIVED:
            return Shipment(count=count, status=Fulfilment.DELIVERED, at=self.delivered_at)
        if lost:
            return Shipment(count=count, status=Fulfilment.LOST, at=self.created_at)
        if self.status != "SUCCESS":
            return Shipment(count=count, status=Fulfilment.UNKNOWN, at=None)
        # "Fulfilled" only says that it left. Until the carrier reports, nobody knows more.
        status = Fulfilment.SHIPPED if self.display_status in _ON_ITS_WAY else Fulfilment.SENT
        return Shipment(count=count, status=status, at=self.created_at)


def shipments_by_line(
    items: Sequence[LineItem], fulfillments: Iterable[Fulfillment], progress: str, *, lost: bool
) -> dict[str, list[Shipment]]:
    """Returns each line's shipments. `progress` is the order's own fulfilment status."""
    by_id, shipments = {item.id: item for item in items}, defaultdict[str, list[Shipment]](list)
    for one in (f for f in fulfillments if f.status in ("SUCCESS", "OPEN", "PENDING")):
        for units in one.fulfillment_line_items.nodes:
            if (item := by_id.get(units.line_item.id)) and units.quantity:
                shipments[item.number].append(one.shipment(item, units.quantity, lost=lost))
    for item in items if progress not in NOT_BEGUN else ():
        if (rest := item.current_quantity - sum(s.count for s in shipments[item.number])) > 0:
            provided = progress in NOTHING_TO_SEND and not item.requires_shipping
            status = Fulfilment.NO_SHIPPING if provided else Fulfilment.UNKNOWN
            shipments[item.number].append(Shipment(count=rest, status=status, at=None))
    return shipments
