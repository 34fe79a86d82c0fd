"""Speaks the shop contract."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import Self
from urllib.parse import quote

from refundry.connectors.backend import (
    Access,
    Backend,
    Declined,
    OrderChangeRequest,
    OrderDetails,
    as_reported,
    newest_few,
    oldest_first,
    sound_or_inconclusive,
)
from refundry.connectors.http import Http, HttpResponse, Unavailable
from refundry.connectors.http_shop.contract import (
    ActionRequest,
    LineRequest,
    OrderList,
    RefundPage,
    RefundRequest,
    ShopAction,
    ShopOrder,
    ShopRefund,
)
from refundry.contracts.ids import our_key
from refundry.contracts.money import Money
from refundry.contracts.orders import (
    Line,
    Order,
    OrderChangeMade,
    Payment,
    RecentOrder,
    Refund,
    Units,
    balance_lines,
)
from refundry.contracts.personal_data import sanitize_text
from refundry.contracts.reconciliation import Period, ReportedRefund
from refundry.runtime.config.settings import Settings

_MOST_PAGES = 100_000


class HttpShop(Backend):
    def __init__(self, url: str, http: Http) -> None:
        self._url = url
        self._http = http

    @classmethod
    async def open(
        cls,
        settings: Settings,
        shop: str,
        access: Access,
        resources: AsyncExitStack,
    ) -> Self:
        token = settings.secret(f"shops.{shop}.backend.{access}_token")
        http = Http("the shop", settings.timing.http_timeout, token)
        return cls(settings.shops[shop].backend.url, await resources.enter_async_context(http))

    @sound_or_inconclusive
    async def order(self, number: str, *, with_history: bool = False) -> OrderDetails | None:
        answer = await self._http.request("GET", self._address(number))
        if answer.status == 404 and answer.error_code == "order_not_found":
            return None
        found = answer.parse(ShopOrder)
        if found.id.upper() != number.upper():
            raise Unavailable("the shop answered with another order than was asked for")
        return OrderDetails(
            _order(found),
            found.email,
            oldest_first(map(_refund, found.customer_refunds)),
            line_names={line.id: sanitize_text(line.name) for line in found.lines},
            parcels=found.parcels,
        )

    async def refund(
        self, order: str, payment_id: str, amount: Money, key: str, lines: tuple[Units, ...] = ()
    ) -> Refund:
        request = RefundRequest(
            payment_id=payment_id,
            amount=amount.minor,
            currency=amount.currency,
            reference=key,
            lines=_asked(lines),
        )
        return _refund((await self._post(order, "refunds", request)).parse(ShopRefund))

    async def do(self, errand: OrderChangeRequest) -> OrderChangeMade:
        credit = errand.deed.credit
        request = ActionRequest(
            action=errand.deed.action,
            reference=errand.key,
            lines=_asked(errand.lines),
            address=errand.address,
            amount=credit.minor if credit else None,
            currency=credit.currency if credit else None,
            expires_at=errand.deed.expires_at,
        )
        return _deed((await self._post(errand.order, "actions", request)).parse(ShopAction))

    async def recent_orders(self, email: str) -> tuple[RecentOrder, ...]:
        answer = await self._http.request("GET", f"{self._url}/orders", params={"email": email})
        return newest_few(
            RecentOrder(id=o.id, total=Money(minor=o.total, currency=o.currency), at=o.created_at)
            for o in answer.parse(OrderList).orders
            if o.email.strip().lower() == email.strip().lower()
        )

    async def _post(
        self, order: str, route: str, request: RefundRequest | ActionRequest
    ) -> HttpResponse:
        answer = await self._http.request(
            "POST",
            f"{self._address(order)}/{route}",
            headers={"idempotency-key": request.reference},
            body=request.model_dump(mode="json", exclude_defaults=True),
        )
        if answer.status == 422 and answer.error_code == "declined":
            raise Declined
        return answer

    async def refunds_in(self, period: Period) -> AsyncIterator[list[ReportedRefund]]:
        asked = {"from": period.start.isoformat(), "to": period.end.isoformat()}
        for _ in range(_MOST_PAGES):
            answer = await self._http.request("GET", f"{self._url}/refunds", params=asked)
            page = answer.parse(RefundPage)
            yield [as_reported(_refund(refund), refund.order) for refund in page.refunds]
            if page.next is None:
                return
            if page.next == asked.get("cursor"):
                break
            asked["cursor"] = page.next
        raise Unavailable("the shop's list of refunds does not end")

    def _address(self, number: str) -> str:
        return f"{self._url}/orders/{quote(number, safe='')}"


def _order(found: ShopOrder) -> Order:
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
        deeds=oldest_first(map(_deed, found.actions)),
        return_open=found.return_open,
        payments=oldest_first(payments),
        refunds=oldest_first(map(_refund, found.refunds)),
        fulfilment=found.fulfilment,
        fulfilled_at=found.fulfilled_at,
        technical_failure=found.technical_failure,
        manual_review=found.manual_review,
        dispute=found.dispute,
    )


def _refund(refund: ShopRefund) -> Refund:
    return Refund(
        id=refund.id,
        payment_id=refund.payment_id,
        amount=Money(minor=refund.amount, currency=refund.currency),
        status=refund.status,
        at=refund.created_at,
        key=our_key(refund.reference),
    )


def _deed(action: ShopAction) -> OrderChangeMade:
    return OrderChangeMade(
        id=action.id, action=action.action, at=action.created_at, key=our_key(action.reference)
    )


def _asked(lines: tuple[Units, ...]) -> tuple[LineRequest, ...]:
    return tuple(LineRequest(id=units.line_id, quantity=units.count) for units in lines)
