"""Reads the example conversations, and builds the orders that they are about."""

from datetime import datetime, timedelta
from decimal import Decimal
from importlib import resources
from typing import Any

import yaml
from pydantic import TypeAdapter

from refundry.contracts.codes import Action
from refundry.contracts.documents import Section
from refundry.contracts.money import Money
from refundry.contracts.orders import (
    Fulfilment,
    Line,
    LineKind,
    Method,
    Order,
    OrderChangeMade,
    Payment,
    PaymentStatus,
    Refund,
    RefundStatus,
)
from refundry.contracts.payouts import PayoutStatus


class Item(Section):
    """One line of an example order.

    Prices are whole numbers, so that they exist in every currency.
    """

    price: int
    quantity: int = 1
    returned: int = 0
    refunded: int = 0
    final_sale: bool = False
    kind: LineKind = LineKind.GOODS


class ExampleOrder(Section):
    """An order as `examples.yaml` describes it."""

    # Without items it is a job or a booking, of this total.
    items: dict[str, Item] = {}  # noqa: RUF012 - pydantic copies defaults.
    total: int = 0
    fulfilment: Fulfilment = Fulfilment.DELIVERED
    days_ago: int = 3
    # The total is split between these.
    paid_by: tuple[Method, ...] = (Method.CARD,)
    charged_twice: bool = False
    refunds: tuple[tuple[int, RefundStatus], ...] = ()
    order_changes: tuple[Action, ...] = ()
    technical_failure: bool = False
    return_open: bool = False

    @property
    def line_names(self) -> dict[str, str]:
        return {f"line_{place}": name for place, name in enumerate(self.items)}

    def built(self, number: str, currency: str, now: datetime) -> Order:
        """Returns the order as a shop would report it."""

        def money(major: int) -> Money:
            return Money.of(Decimal(major), currency)

        fulfilled_at = now - timedelta(days=self.days_ago)
        paid_at, yesterday = fulfilled_at - timedelta(days=2), now - timedelta(days=1)
        total = money(self.total or sum(item.price for item in self.items.values()))
        parts = total.allocate([1] * len(self.paid_by)) if self.paid_by else []
        charges = list(zip(self.paid_by, parts, strict=True)) * (1 + self.charged_twice)
        return Order(
            id=number,
            total=total,
            payments=tuple(
                Payment(
                    id=f"pay_{n}",
                    amount=part,
                    status=PaymentStatus.SETTLED,
                    method=method,
                    at=paid_at,
                )
                for n, (method, part) in enumerate(charges, start=1)
            ),
            refunds=tuple(
                Refund(
                    id=f"re_{n}",
                    payment_id="pay_1",
                    amount=money(major),
                    status=status,
                    at=yesterday,
                )
                for n, (major, status) in enumerate(self.refunds, start=1)
            ),
            fulfilment=self.fulfilment,
            fulfilled_at=None if self.fulfilment is Fulfilment.PENDING else fulfilled_at,
            technical_failure=self.technical_failure,
            lines=tuple(
                Line(id=id_, **dict(item) | {"price": money(item.price)})
                for id_, item in zip(self.line_names, self.items.values(), strict=True)
            ),
            deeds=tuple(
                OrderChangeMade(id=f"done_{a}", action=a, at=yesterday) for a in self.order_changes
            ),
            return_open=self.return_open,
        )


class ExampleStep(Section):
    """One step of an example: a message, a click, a payout's result or time passing."""

    told: str
    reading: dict[str, Any] | None = None
    click: dict[str, Any] | None = None
    # One for each of the payout's steps; the last stands for the rest.
    payout: tuple[PayoutStatus, ...] = ()
    wait_days: int = 0


class ExampleConversation(Section):
    """One example: a policy, some orders, and the steps that are played on them."""

    title: str
    preset: str = "retail"
    policy: dict[str, Any] = {}  # noqa: RUF012
    # They are numbered from 1042.
    orders: tuple[ExampleOrder, ...] = ()
    name: str | None = "Eva Berg"
    is_payer: bool = True
    # Whether a payout succeeds at once, or waits for a step to say what became of it.
    pays_at_once: bool = True
    steps: tuple[ExampleStep, ...]


def examples() -> list[ExampleConversation]:
    text = (resources.files(__package__) / "examples.yaml").read_text("utf-8")
    return TypeAdapter(list[ExampleConversation]).validate_python(yaml.safe_load(text)["examples"])
