"""What a simulated shop has sold and refunded. Each back end's simulator is a view of these."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, Literal, TypeVar

from refundry.connectors.http_shop.contract import (
    ActionRequest,
    RefundRequest,
    ShopAction,
    ShopOrder,
    ShopPayment,
    ShopRefund,
)
from refundry.contracts.codes import Action
from refundry.contracts.money import Money
from refundry.contracts.orders import Fulfilment, LineKind, PaymentStatus, RefundStatus
from refundry.sandbox.simulators.chargebacks import Chargeback, new_id

Habit = Literal["lose_reply", "decline", "pending"]
T = TypeVar("T")

_KEY_LIFETIME = timedelta(hours=24)


@dataclass(frozen=True)
class Product:
    """What a line sold: the variant bought, and those in stock at the same price."""

    name: str
    variant: str | None = None
    variants: tuple[str, ...] = ()

    @property
    def line_name(self) -> str:
        """As Shopify names a line, and as most shops print it."""
        return f"{self.name} - {self.variant}" if self.variant else self.name

    def __str__(self) -> str:
        return f"{self.name}/{self.variant}" if self.variant else self.name


@dataclass
class Sale:
    """The shop's record of an order, and the refunds that were asked for over HTTP."""

    record: ShopOrder
    products: dict[str, Product] = field(default_factory=dict)
    made: list[ShopRefund] = field(default_factory=list)
    done: list[tuple[ActionRequest, ShopAction]] = field(default_factory=list)
    chargebacks: list[Chargeback] = field(default_factory=list)
    # How the next refunds, and the next actions, are treated. Several orders may share one list.
    habits: list[Habit] = field(default_factory=list)
    shop_habits: list[Habit] = field(default_factory=list)
    # When the shop last changed the order. None if it has not since the sale.
    changed_at: datetime | None = None
    on_refund: Callable[[ShopRefund], None] = lambda _: None

    @property
    def refunds(self) -> tuple[ShopRefund, ...]:
        return (*self.record.refunds, *self.made)

    @property
    def current(self) -> ShopOrder:
        """The record, with all that has been done over HTTP."""
        record, actions = self.record, tuple(action for _, action in self.done)
        changes: dict[str, Any] = {"refunds": self.refunds, "actions": record.actions + actions}
        for action in actions:
            if action.action is Action.CANCEL_ORDER:
                changes |= {
                    "fulfilment": Fulfilment.CUSTOMER_CANCELLED,
                    "fulfilled_at": action.created_at,
                }
            elif action.action is Action.OPEN_RETURN:
                changes["return_open"] = True
        return record.model_copy(update=changes)

    @property
    def items_moved(self) -> list[str]:
        """One `name/variant` for each unit that is to come back, or to be sent again."""
        goods = {line.id: line for line in self.record.lines if line.kind is LineKind.GOODS}
        whole_order = {line.id: line.quantity - line.refunded for line in goods.values()}
        items = []
        for asked, _ in self.done:
            if asked.action in (Action.OPEN_RETURN, Action.RESHIP):
                counts = {line.id: line.quantity for line in asked.lines} or whole_order
                for id_, line in goods.items():
                    items += [str(self.products.get(id_, line.name))] * counts.get(id_, 0)
        return items

    def can_do(self, asked: ActionRequest) -> bool:
        needs_it_here = asked.action in (Action.CANCEL_ORDER, Action.CHANGE_ADDRESS)
        return not needs_it_here or self.current.fulfilment in (
            Fulfilment.PENDING,
            Fulfilment.UNKNOWN,
        )

    @property
    def paid_out(self) -> list[Money]:
        succeeded = (r for r in self.made if r.status is RefundStatus.SUCCEEDED)
        return [Money(minor=refund.amount, currency=refund.currency) for refund in succeeded]

    @property
    def customer(self) -> str:
        return (self.record.email or "").strip().lower()

    def changed_since(self, moment: datetime, *, with_refunds: bool = True) -> bool:
        """Says whether it was paid, changed or refunded at that moment or later."""
        times = [self.changed_at, *(payment.created_at for payment in self.record.payments)]
        times += [refund.created_at for refund in self.refunds if with_refunds]
        return any(at and at >= moment for at in times)

    def payment(self, payment_id: str) -> ShopPayment | None:
        return next((p for p in self.record.payments if p.id == payment_id), None)

    def left_on(self, payment: ShopPayment) -> int:
        standing = (r for r in self.refunds if r.status is not RefundStatus.FAILED)
        taken = payment.amount if payment.status is PaymentStatus.SETTLED else 0
        return taken - sum(refund.amount for refund in standing if refund.payment_id == payment.id)

    def can_refund(self, asked: RefundRequest) -> bool:
        payment = self.payment(asked.payment_id)
        fits = payment is not None and 0 < asked.amount <= self.left_on(payment)
        return fits and asked.currency == self.record.currency

    def next_habit(self, asked: object = None) -> Habit | None:
        habits = self.shop_habits if isinstance(asked, ActionRequest) else self.habits
        return habits.pop(0) if habits else None

    def set_status(self, refund: ShopRefund, status: RefundStatus) -> None:
        changed = refund.model_copy(update={"status": status})
        self.made[self.made.index(refund)] = changed
        self.changed_at = datetime.now(UTC)
        self.on_refund(changed)


class Books:
    def __init__(self) -> None:
        self.sales: dict[str, Sale] = {}
        self.by_payment: dict[str, Sale] = {}
        self.listeners: list[Callable[[ShopRefund], None]] = []
        self.dispute_listeners: list[Callable[[Sale, Chargeback], None]] = []
        self.chargebacks: dict[str, tuple[Sale, Chargeback]] = {}
        self._by_customer: dict[str, dict[str, Sale]] = {}
        self._numbers = itertools.count(1)

    def put(self, record: ShopOrder) -> Sale:
        """Adds an order, or replaces the shop's record of it."""
        key = record.id.upper()
        sale = self.sales.setdefault(key, Sale(record, on_refund=self._announce))
        if sale.record is not record:
            sale.record, sale.changed_at = record, datetime.now(UTC)
        self.by_payment |= {payment.id: sale for payment in record.payments}
        self._by_customer.setdefault(sale.customer, {})[key] = sale
        return sale

    def sales_to(self, email: str) -> list[Sale]:
        customer = email.strip().lower()
        listed = self._by_customer.get(customer, {}).values() if customer else ()
        return [sale for sale in listed if sale.customer == customer]

    def all_refunds(self) -> Iterator[tuple[Sale, ShopRefund]]:
        return ((sale, refund) for sale in self.sales.values() for refund in sale.refunds)

    def refund(self, sale: Sale, asked: RefundRequest, habit: Habit | None) -> ShopRefund:
        statuses = {"pending": RefundStatus.PENDING, "decline": RefundStatus.FAILED}
        refund = ShopRefund(
            id=f"re_{next(self._numbers)}",
            status=statuses.get(habit or "", RefundStatus.SUCCEEDED),
            created_at=datetime.now(UTC),
            **asked.model_dump(include=set(ShopRefund.model_fields)),
        )
        sale.made.append(refund)
        self._announce(refund)
        return refund

    def do(self, sale: Sale, asked: ActionRequest) -> ShopAction:
        action = ShopAction(
            id=f"act_{next(self._numbers)}",
            action=asked.action,
            created_at=datetime.now(UTC),
            reference=asked.reference,
        )
        sale.done.append((asked, action))
        sale.changed_at = action.created_at
        return action

    def dispute(self, sale: Sale, reason: str, due_at: datetime | None, status: str) -> Chargeback:
        payment = [p for p in sale.record.payments if p.status is PaymentStatus.SETTLED][-1]
        chargeback = Chargeback(new_id(), payment.id, payment.amount, reason, due_at)
        sale.chargebacks.append(chargeback)
        self.chargebacks[chargeback.id] = (sale, chargeback)
        self.rule_on(chargeback, status)
        return chargeback

    def rule_on(self, chargeback: Chargeback, status: str) -> None:
        chargeback.status = status
        chargeback.ended_at = datetime.now(UTC) if status in ("won", "lost") else None
        for listener in self.dispute_listeners:
            listener(*self.chargebacks[chargeback.id])

    def _announce(self, refund: ShopRefund) -> None:
        for listener in self.listeners:
            listener(refund)


class KeyReused(Exception):
    """The key was last sent with another request."""


class Keys(Generic[T]):
    """Idempotency keys. One that has been forgotten executes anew."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[Any, T, datetime]] = {}

    def recall(self, key: str, request: Any) -> T | None:
        if key not in self._known or datetime.now(UTC) - self._known[key][2] > _KEY_LIFETIME:
            return None
        if self._known[key][0] != request:
            raise KeyReused
        return self._known[key][1]

    def remember(self, key: str, request: Any, result: T) -> T:
        self._known[key] = (request, result, datetime.now(UTC))
        return result

    def forget_all(self) -> None:
        self._known.clear()
