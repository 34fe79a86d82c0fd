"""Speaks the shop contract."""

from collections.abc import Iterable
from contextlib import AsyncExitStack
from typing import Literal, Self
from urllib.parse import quote

from refundry.connectors.backend import Declined, OrderFile
from refundry.connectors.http import Http, Unavailable
from refundry.connectors.http_shop.contract import RefundRequest, ShopOrder, ShopRefund
from refundry.contracts.ids import payout_of
from refundry.contracts.money import Money
from refundry.contracts.orders import Order, Payment, Refund
from refundry.runtime.settings import Settings


class HttpShop:
    def __init__(self, url: str, http: Http) -> None:
        self._url = url
        self._http = http

    @classmethod
    async def open(
        cls,
        settings: Settings,
        shop: str,
        access: Literal["read", "write"],
        resources: AsyncExitStack,
    ) -> Self:
        token = settings.secret(f"shops.{shop}.backend.{access}_token")
        http = Http("the shop", settings.timing.http_timeout, token)
        return cls(settings.shops[shop].backend.url, await resources.enter_async_context(http))

    async def order(self, number: str) -> OrderFile | None:
        answer = await self._http.request("GET", self._address(number))
        if answer.status == 404 and answer.error_code == "order_not_found":
            return None
        found = answer.parse(ShopOrder)
        if found.id.upper() != number.upper():
            raise Unavailable("the shop answered with another order than was asked for")
        return OrderFile(_order(found), found.email, _refunds(found.customer_refunds))

    async def refund(self, order: str, payment_id: str, amount: Money, key: str) -> Refund:
        request = RefundRequest(
            payment_id=payment_id, amount=amount.minor, currency=amount.currency, reference=key
        )
        answer = await self._http.request(
            "POST",
            f"{self._address(order)}/refunds",
            headers={"idempotency-key": key},
            body=request.model_dump(),
        )
        if answer.status == 422 and answer.error_code == "declined":
            raise Declined
        return _refunds([answer.parse(ShopRefund)])[0]

    def _address(self, number: str) -> str:
        return f"{self._url}/orders/{quote(number, safe='')}"


def _order(found: ShopOrder) -> Order:
    # Lists are sorted, so that a shop that returns them in any order does not seem to have changed.
    payments = (
        Payment(
            id=payment.id,
            amount=Money(minor=payment.amount, currency=found.currency),
            status=payment.status,
            method=payment.method,
            at=payment.created_at,
        )
        for payment in sorted(found.payments, key=lambda payment: (payment.created_at, payment.id))
    )
    return Order(
        id=found.id,
        total=Money(minor=found.total, currency=found.currency),
        payments=tuple(payments),
        refunds=_refunds(found.refunds),
        fulfilment=found.fulfilment,
        fulfilled_at=found.fulfilled_at,
        technical_failure=found.technical_failure,
        manual_review=found.manual_review,
        dispute=found.dispute,
    )


def _refunds(found: Iterable[ShopRefund]) -> tuple[Refund, ...]:
    return tuple(
        Refund(
            id=refund.id,
            payment_id=refund.payment_id,
            amount=Money(minor=refund.amount, currency=refund.currency),
            status=refund.status,
            at=refund.created_at,
            # Any other reference may be something that a person typed.
            key=refund.reference if payout_of(refund.reference) else None,
        )
        for refund in sorted(found, key=lambda refund: (refund.created_at, refund.id))
    )
