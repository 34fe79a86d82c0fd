"""Converts between the shop contract's documents and our own records."""

from refundry.connectors.http_shop.contract import LineRequest, ShopAction, ShopOrder, ShopRefund
from refundry.contracts.ids import our_key
from refundry.contracts.money import Money
from refundry.contracts.orders import (
    Line,
    Order,
    OrderChangeMade,
    Payment,
    Refund,
    Units,
    balance_lines,
)
from refundry.ports.commerce import oldest_first


def as_order(found: ShopOrder) -> Order:
    """Converts the shop's order to ours."""
    payments = (
        Payment(
            id=payment.id,
            amount=Money(minor=payment.amount, currency=found.currency),
            status=payment.status,
            method=payment.method,
            at=payment.created_at,
        )
        for payment in found.payments
    )
    total = Money(minor=found.total, currency=found.currency)
    lines = [
        Line(**dict(line) | {"price": Money(minor=line.price, currency=found.currency)})
        for line in found.lines
    ]
    return Order(
        id=found.id,
        total=total,
        lines=balance_lines(lines, total) if lines else (),
        deeds=oldest_first(map(as_change, found.actions)),
        return_open=found.return_open,
        payments=oldest_first(payments),
        refunds=oldest_first(map(as_refund, found.refunds)),
        fulfilment=found.fulfilment,
        fulfilled_at=found.fulfilled_at,
        technical_failure=found.technical_failure,
        manual_review=found.manual_review,
        dispute=found.dispute,
    )


def as_refund(refund: ShopRefund) -> Refund:
    """Converts the shop's refund to ours, keeping its reference only if that is our key."""
    return Refund(
        id=refund.id,
        payment_id=refund.payment_id,
        amount=Money(minor=refund.amount, currency=refund.currency),
        status=refund.status,
        at=refund.created_at,
        key=our_key(refund.reference),
    )


def as_change(action: ShopAction) -> OrderChangeMade:
    """Converts the shop's record of an action to ours."""
    return OrderChangeMade(
        id=action.id, action=action.action, at=action.created_at, key=our_key(action.reference)
    )


def line_requests(lines: tuple[Units, ...]) -> tuple[LineRequest, ...]:
    """Converts units of lines to the contract's form."""
    return tuple(LineRequest(id=units.line_id, quantity=units.count) for units in lines)
