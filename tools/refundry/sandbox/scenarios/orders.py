"""Builds the shop's record of an order from its description in a scenario."""

import re

from refundry.contracts.money import Money
from refundry.sandbox.scenarios.format import OrderSpec, PaymentSpec
from refundry.sandbox.scenarios.times import ScenarioClock
from refundry.sandbox.simulators.order_store import Product
from refundry.sandbox.simulators.shop_documents import (
    LineDocument,
    OrderDocument,
    ParcelDocument,
    PaymentDocument,
    RefundDocument,
)


def products(spec: OrderSpec) -> dict[str, Product]:
    """Returns what each line sold, by the line's id in the shop's record."""
    return {
        str(number): Product(line.name, line.variant, line.variants)
        for number, line in enumerate(spec.lines, start=1)
    }


def shop_record(spec: OrderSpec, shop_currency: str, clock: ScenarioClock) -> OrderDocument:
    """Returns an order as the simulated shop holds it.

    Raises ValueError if the amounts do not fit the currency, or each other.
    """
    currency, name = spec.currency or shop_currency, re.sub(r"[^A-Za-z0-9]", "", spec.id)
    described = (PaymentSpec(amount=spec.total),) if spec.payments is None else spec.payments
    payments = tuple(
        PaymentDocument(
            id=f"ch_{name}_{number}",
            amount=Money.of(payment.amount, currency).minor,
            status=payment.status,
            method="card",
            created_at=clock.at(spec.paid),
        )
        for number, payment in enumerate(described, start=1)
    )
    left = {p.id: p.amount for p in payments if p.status == "settled"}
    refunds: list[RefundDocument] = []
    for refund in spec.refunded:
        minor = Money.of(refund.amount, currency).minor
        for payment_id in left:
            if part := min(minor, left[payment_id]):
                left[payment_id] -= part
                minor -= part
                refunds.append(
                    RefundDocument(
                        id=f"manual_{name}_{len(refunds) + 1}",
                        payment_id=payment_id,
                        amount=part,
                        currency=currency,
                        status="succeeded",
                        created_at=clock.at(refund.at),
                    )
                )
        if minor:
            raise ValueError("refunded: more than was paid")
    undated = spec.fulfilment in ("pending", "unknown")
    fulfilled = spec.paid if spec.fulfilled is None else spec.fulfilled
    parcel = ParcelDocument(
        carrier="Example Post", number=f"EP{name}", url=f"https://post.example/{name}"
    )
    return OrderDocument(
        id=spec.id,
        email=spec.email,
        currency=currency,
        total=Money.of(spec.total, currency).minor,
        payments=payments,
        refunds=tuple(refunds),
        fulfilment=spec.fulfilment,
        fulfilled_at=None if undated else clock.at(fulfilled),
        technical_failure="technical_failure" in spec.flags,
        manual_review="manual_review" in spec.flags,
        dispute=spec.dispute or "none",
        lines=tuple(
            LineDocument(
                **line.model_dump(include={"quantity", "returned", "final_sale"}),
                id=line_id,
                name=product.line_name,
                price=Money.of(line.price, currency).minor,
                kind="fee" if line.fee else "goods",
            )
            for (line_id, product), line in zip(products(spec).items(), spec.lines, strict=True)
        ),
        parcels=(parcel,) if spec.fulfilment in ("shipped", "lost", "delivered") else (),
        customer_refunds=(),
    )
