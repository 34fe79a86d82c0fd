"""Chooses the rate at which a return label is bought, and words the reports on it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from refundry.contracts.labels import LabelChanged, LabelOrdered, LabelProblem, LabelStatus
from refundry.contracts.money import Money
from refundry.ports.labels import Rate, Shipment

# A parcel that has not arrived this long after its label was ordered is taken to be lost.
_LOST_AFTER = timedelta(days=60)


@dataclass(frozen=True)
class Label:
    """A label as the executor has stored it."""

    command: LabelOrdered
    void_wanted: bool = False
    shipment_id: str | None = None
    outcome: LabelChanged | None = None

    @property
    def status(self) -> LabelStatus:
        return self.outcome.status if self.outcome else LabelStatus.ORDERED

    def not_bought(self, problem: LabelProblem) -> LabelChanged:
        return self._report(LabelStatus.NOT_BOUGHT).replace(problem=problem)

    def as_shown(self, shipment: Shipment, now: datetime) -> LabelChanged:
        """Returns the report of a label that was bought. A scan is never taken back."""
        status = shipment.status
        if self.status is LabelStatus.IN_TRANSIT and status.is_unused:
            status = self.status
        if status is LabelStatus.IN_TRANSIT and now - self.command.issued_at > _LOST_AFTER:
            status = LabelStatus.UNDELIVERABLE
        refused = status is LabelStatus.VOIDED and shipment.refund_refused
        return self._report(status).replace(
            shipment_id=shipment.id,
            cost=shipment.cost,
            problem=LabelProblem.REFUND_REFUSED if refused else None,
        )

    def _report(self, status: LabelStatus) -> LabelChanged:
        sequence = self.outcome.sequence + 1 if self.outcome else 1
        return LabelChanged(**dict(self.command), sequence=sequence, status=status)


def choose_rate(
    rates: Iterable[Rate], ceiling: Money, carrier: str | None, service: str | None
) -> Rate | LabelProblem:
    """Returns the cheapest rate that is allowed, or the reason why none is."""
    allowed = [
        rate
        for rate in rates
        if rate.price.currency == ceiling.currency
        and rate.carrier.lower() == (carrier or rate.carrier).lower()
        and rate.service.lower() == (service or rate.service).lower()
    ]
    if not allowed:
        return LabelProblem.NO_RATE
    cheapest = min(allowed, key=lambda rate: rate.price.minor)
    return cheapest if cheapest.price <= ceiling else LabelProblem.TOO_DEAR
