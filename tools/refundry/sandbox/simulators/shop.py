"""A shop and its payment gateway, speaking the `http` contract."""

import itertools
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

from aiohttp import web

from refundry.connectors.http_shop.contract import RefundRequest, ShopOrder, ShopPayment, ShopRefund
from refundry.contracts.money import Money
from refundry.contracts.orders import PaymentStatus, RefundStatus
from refundry.sandbox.simulators.base import Simulator, lose_reply

Habit = Literal["lose_reply", "decline", "pending"]

_KEY_LIFETIME = timedelta(hours=24)


@dataclass
class Sale:
    """The shop's record of an order, and the refunds that were asked for over HTTP."""

    record: ShopOrder
    made: list[ShopRefund] = field(default_factory=list)
    # How the gateway treats the next refunds. Several orders may share one list.
    habits: list[Habit] = field(default_factory=list)

    @property
    def refunds(self) -> tuple[ShopRefund, ...]:
        return (*self.record.refunds, *self.made)

    @property
    def paid_out(self) -> list[Money]:
        succeeded = (r for r in self.made if r.status is RefundStatus.SUCCEEDED)
        return [Money(minor=refund.amount, currency=refund.currency) for refund in succeeded]

    def left_on(self, payment: ShopPayment) -> int:
        standing = (r for r in self.refunds if r.status is not RefundStatus.FAILED)
        taken = payment.amount if payment.status is PaymentStatus.SETTLED else 0
        return taken - sum(refund.amount for refund in standing if refund.payment_id == payment.id)

    def set_status(self, refund: ShopRefund, status: RefundStatus) -> None:
        self.made[self.made.index(refund)] = refund.model_copy(update={"status": status})


@dataclass(frozen=True)
class _Remembered:
    request: RefundRequest
    refund: ShopRefund | None
    at: datetime


class SimulatedShop(Simulator):
    def __init__(self) -> None:
        super().__init__()
        self.read_token, self.write_token = secrets.token_hex(16), secrets.token_hex(16)
        self.sales: dict[str, Sale] = {}
        self._by_customer: dict[str, set[str]] = {}
        self._keys: dict[str, _Remembered] = {}
        self._numbers = itertools.count(1)
        self.app.router.add_get("/orders/{number}", self._read)
        self.app.router.add_post("/orders/{number}/refunds", self._refund)

    def put(self, record: ShopOrder) -> Sale:
        """Adds an order, or replaces the shop's record of it."""
        key = record.id.upper()
        sale = self.sales.setdefault(key, Sale(record))
        sale.record = record
        self._by_customer.setdefault(_customer(record), set()).add(key)
        return sale

    def forget_keys(self) -> None:
        self._keys.clear()

    def _sale(self, request: web.Request, *tokens: str) -> Sale:
        if request.headers.get("authorization") not in [f"Bearer {token}" for token in tokens]:
            raise web.HTTPUnauthorized
        if sale := self.sales.get(request.match_info["number"].upper()):
            return sale
        raise web.HTTPNotFound(text='{"error": "order_not_found"}', content_type="application/json")

    async def _read(self, request: web.Request) -> web.Response:
        sale = self._sale(request, self.read_token, self.write_token)
        customer = _customer(sale.record)
        others = [self.sales[key] for key in self._by_customer[customer]] if customer else []
        since = datetime.now(UTC) - timedelta(days=92)
        elsewhere = tuple(
            refund
            for other in others
            if other is not sale and _customer(other.record) == customer
            for refund in other.refunds
            if refund.created_at > since
        )
        shown = sale.record.model_copy(
            update={"refunds": sale.refunds, "customer_refunds": elsewhere}
        )
        return web.json_response(text=shown.model_dump_json())

    async def _refund(self, request: web.Request) -> web.StreamResponse:
        sale = self._sale(request, self.write_token)
        asked = RefundRequest.model_validate_json(await request.read())
        key, now = request.headers["idempotency-key"], datetime.now(UTC)
        known, habit = self._keys.get(key), None
        if known is None or now - known.at > _KEY_LIFETIME:
            habit = sale.habits.pop(0) if sale.habits else None
            known = self._keys[key] = _Remembered(asked, self._pay(sale, asked, habit, now), now)

        async def respond() -> web.Response:
            if known.request != asked:
                return web.json_response({"error": "key_reused"}, status=409)
            if known.refund is None:
                return web.json_response({"error": "declined"}, status=422)
            return web.json_response(text=known.refund.model_dump_json(), status=201)

        return await (lose_reply(request, respond) if habit == "lose_reply" else respond())

    def _pay(
        self, sale: Sale, asked: RefundRequest, habit: Habit | None, now: datetime
    ) -> ShopRefund | None:
        payment = next((p for p in sale.record.payments if p.id == asked.payment_id), None)
        fits = payment is not None and 0 < asked.amount <= sale.left_on(payment)
        if habit == "decline" or not fits or asked.currency != sale.record.currency:
            return None
        refund = ShopRefund(
            id=f"re_{next(self._numbers)}",
            status=RefundStatus.PENDING if habit == "pending" else RefundStatus.SUCCEEDED,
            created_at=now,
            **asked.model_dump(),
        )
        sale.made.append(refund)
        return refund


def _customer(record: ShopOrder) -> str:
    return (record.email or "").strip().lower()
