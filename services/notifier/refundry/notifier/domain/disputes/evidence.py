"""Writes what the records show about a dispute. No sentence is written without its record."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from refundry.contracts.codes import Action
from refundry.contracts.disputes import DisputeNotice
from refundry.contracts.money import Money
from refundry.contracts.orders import Fulfilment, Order
from refundry.rules.days import day_of
from refundry.rules.evidence import refunds_made
from refundry.rules.goods import shipments_of

_CHECKS = {
    "three_d_secure": "3-D Secure authentication",
    "cvc": "the security code check",
    "postcode": "the postcode check",
}
SENT = (Fulfilment.SENT, Fulfilment.SHIPPED, Fulfilment.DELIVERED)
REMEDIES = {
    Action.RESHIP: "a free replacement",
    Action.REDO: "a free rebooking",
    Action.CREDIT: "store credit",
}


@dataclass(frozen=True)
class QuotedComment:
    """One public comment of a ticket, to be quoted in an evidence pack."""

    at: datetime
    by_customer: bool
    text: str = field(repr=False)


@dataclass(frozen=True)
class Conversation:
    """The public comments of one ticket about the disputed order."""

    ticket_id: int
    comments: tuple[QuotedComment, ...]


@dataclass(frozen=True)
class DisputeEvidence:
    """The records from which a dispute's pack and draft response are written."""

    notice: DisputeNotice
    merchant: str
    terms: str | None = field(repr=False)
    conversations: tuple[Conversation, ...]

    def day(self, moment: datetime) -> str:
        day = day_of(moment, self.notice.time_zone)
        return f"{day.day} {day:%B %Y}"

    @property
    def address(self) -> str:
        """The delivery address, or nothing if it was ever changed.

        A payment keeps the address given with it, even after the order's has changed.
        """
        order = self.notice.facts.order
        changed = order and any(change.action is Action.CHANGE_ADDRESS for change in order.deeds)
        return "" if changed else self.notice.particulars.shipped_to

    def response(self) -> str:
        """Returns the draft of the response to the bank."""
        dispute = self.notice.facts.dispute
        opening = (
            f"{self.merchant} responds to the {'inquiry' if dispute.inquiry else 'dispute'} "
            f"{dispute.id} for {money(dispute.amount)}."
        )
        closing = (
            "The enclosed records set this out."
            if dispute.takes_files and self.notice.facts.order
            else ""
        )
        return "\n\n".join(filter(None, [opening, *self.findings(), closing]))

    def findings(self) -> list[str]:
        """Returns a paragraph for each piece of evidence, the lead evidence first."""
        order = self.notice.facts.order
        pieces = [piece.name for piece in self.notice.assessment.pieces if piece.grade != "missing"]
        if order is None:
            return list(self._authentication(None)) if "authentication" in pieces else []
        said = [" ".join(getattr(self, f"_{name}")(order)) for name in pieces]
        said.insert(int(pieces[:1] == ["refund"]), " ".join(self._purchase(order)))
        return list(filter(None, said))

    def _purchase(self, order: Order) -> Iterator[str]:
        paid_on = self.day(order.settled[0].at)
        was = "was paid" if order.settled[0].amount == order.total else "had its first payment"
        yield f"Order {order.id}, for {money(order.total)}, {was} on {paid_on}."

    def _refund(self, order: Order) -> Iterator[str]:
        for refund in refunds_made(self.notice.facts):
            day = self.day(refund.at)
            yield f"We refunded {money(refund.amount)} on {day} (reference {refund.id})."

    def _delivery(self, order: Order) -> Iterator[str]:
        # With no parcel, it may be a service.
        arrived = "delivered" if self.notice.facts.tracked else "delivered or provided"
        done = {Fulfilment.DELIVERED: arrived, Fulfilment.NO_SHIPPING: "provided"}
        what = "a part of the order" if order.fulfilment is Fulfilment.MIXED else "the order"
        said = (
            f"Our records show {what} as {done.get(status, 'shipped')}"
            + (f" on {self.day(at)}." if at else ".")
            for status, at in sorted(shipments_of(order, ()), key=str)
            if status in (*SENT, *done)
        )
        yield from dict.fromkeys(said)
        if self.address:
            yield f"Its delivery address is {self.address}."

    def _tracking(self, order: Order) -> Iterator[str]:
        sent = "It was sent" if order.fulfilment in SENT else "A shipment is recorded"
        for parcel in self.notice.particulars.parcels:
            if parcel.number:
                carrier = f" with {parcel.carrier}" if parcel.carrier else ""
                yield f"{sent}{carrier} under tracking number {parcel.number}."

    def _authentication(self, order: Order | None) -> Iterator[str]:
        passed = " and ".join(_CHECKS[check] for check in self.notice.facts.dispute.checks_passed)
        yield f"The payment passed {passed}."

    def _terms(self, order: Order) -> Iterator[str]:
        if since := self.notice.facts.terms_of:
            yield f"Our terms of {since.day} {since:%B %Y} were in force at the time of purchase."

    def _remedy(self, order: Order) -> Iterator[str]:
        for change in order.deeds:
            if change.action in REMEDIES:
                yield f"We gave the customer {REMEDIES[change.action]} on {self.day(change.at)}."

    def _single_charge(self, order: Order) -> Iterator[str]:
        if len(order.settled) == 1:
            yield f"The order was charged once, as payment {order.settled[0].id}."
        else:
            parts = " and ".join(money(payment.amount) for payment in order.settled)
            yield f"The order was paid in parts, of {parts}."


def money(amount: Money) -> str:
    """Formats an amount for the team or the bank, like "1,250.00 USD"."""
    return f"{amount.major:,} {amount.currency}"
