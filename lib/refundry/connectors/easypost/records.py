"""Reads EasyPost's shipments as ours."""

from decimal import ROUND_CEILING, Decimal
from typing import Literal

from pydantic import Field

from refundry.contracts.base import Record, Reference
from refundry.contracts.labels import LabelStatus
from refundry.contracts.money import Currency, Money, decimals
from refundry.contracts.personal_data import Parcel
from refundry.ports.labels import Rate, Shipment

# Any other, such as `pre_transit`, `unknown` or `error`, says nothing of where the parcel is.
_STATUSES = {
    "in_transit": LabelStatus.IN_TRANSIT,
    "out_for_delivery": LabelStatus.IN_TRANSIT,
    "available_for_pickup": LabelStatus.IN_TRANSIT,
    "delivered": LabelStatus.DELIVERED,
    "return_to_sender": LabelStatus.UNDELIVERABLE,
    "failure": LabelStatus.UNDELIVERABLE,
}


class _Rate(Record):
    id: Reference
    carrier: str
    service: str
    rate: Decimal = Field(ge=0, le=10**9)
    currency: Currency

    def as_rate(self) -> Rate:
        minor = self.rate.scaleb(decimals(self.currency)).to_integral_value(ROUND_CEILING)
        price = Money(minor=int(minor), currency=self.currency)
        return Rate(self.id, self.carrier, self.service, price)


class _Scan(Record):
    status: str | None = None


class _Tracker(_Scan):
    tracking_details: tuple[_Scan, ...] = ()

    def as_status(self) -> LabelStatus | None:
        """Returns where the parcel is, or None if the carrier has never had it."""
        scans = [_STATUSES.get(scan.status or "") for scan in self.tracking_details]
        status = _STATUSES.get(self.status or "")
        # A parcel on its way back to the customer is reported as in transit, and then delivered.
        turned_back = any(scan.status == "return_to_sender" for scan in self.tracking_details)
        if turned_back or (self.status == "cancelled" and any(scans)):
            return LabelStatus.UNDELIVERABLE
        return status or (LabelStatus.IN_TRANSIT if any(scans) else None)


class _PostageLabel(Record):
    label_url: str | None = Field(default=None, repr=False)


class EasyPostShipment(Record):
    """The members of a shipment that matter here. Its addresses are not read."""

    id: Reference
    mode: Literal["test", "production"]
    rates: tuple[_Rate, ...] = ()
    selected_rate: _Rate | None = None
    postage_label: _PostageLabel | None = None
    tracking_code: str | None = Field(default=None, repr=False)
    tracker: _Tracker | None = None
    refund_status: str | None = None

    def as_shipment(self) -> Shipment:
        live, bought = self.mode == "production", self.selected_rate
        if self.postage_label is None or bought is None:
            rates = tuple(rate.as_rate() for rate in self.rates)
            return Shipment(self.id, LabelStatus.ORDERED, live, rates)
        unscanned = LabelStatus.VOIDED if self.refund_status else LabelStatus.NOT_SCANNED
        link = self.postage_label.label_url
        return Shipment(
            self.id,
            (self.tracker.as_status() if self.tracker else None) or unscanned,
            live,
            cost=bought.as_rate().price,
            label=Parcel(carrier=bought.carrier, number=self.tracking_code or "", url=link),
            refund_refused=self.refund_status == "rejected",
        )
