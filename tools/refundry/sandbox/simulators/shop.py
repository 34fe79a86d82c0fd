"""A shop, with or without a payment gateway of its own, speaking the `http` contract."""

import secrets
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from aiohttp import web

from refundry.connectors.http_shop.contract import (
    ActionRequest,
    ListedOrder,
    ListedRefund,
    OrderList,
    RefundPage,
    RefundRequest,
)
from refundry.contracts.base import Record
from refundry.contracts.orders import Dispute
from refundry.sandbox.simulators.base import Simulator, hang_up
from refundry.sandbox.simulators.books import Books, Habit, KeyReused, Keys, Sale

_PAGE = 100


class SimulatedShop(Simulator):
    def __init__(self, books: Books, *, has_gateway: bool = True) -> None:
        super().__init__()
        self.books, self._has_gateway = books, has_gateway
        self.read_token, self.write_token = secrets.token_hex(16), secrets.token_hex(16)
        self.keys = Keys[tuple[int, Any]]()
        self.app.router.add_get("/orders/{number}", self._read)
        self.app.router.add_get("/orders", self._recent)
        self.app.router.add_get("/order-changes", self._changed)
        self.app.router.add_post("/orders/{number}/actions", self._act)
        if has_gateway:
            self.app.router.add_post("/orders/{number}/refunds", self._refund)
            self.app.router.add_get("/refunds", self._list)

    def _authorise(self, request: web.Request) -> None:
        tokens = [self.write_token, *[self.read_token] * (request.method == "GET")]
        if request.headers.get("authorization") not in [f"Bearer {token}" for token in tokens]:
            raise web.HTTPUnauthorized

    def _sale(self, request: web.Request) -> Sale:
        self._authorise(request)
        if sale := self.books.sales.get(request.match_info["number"].upper()):
            return sale
        raise web.HTTPNotFound(text='{"error": "order_not_found"}', content_type="application/json")

    async def _read(self, request: web.Request) -> web.Response:
        sale = self._sale(request)
        since = datetime.now(UTC) - timedelta(days=92)
        elsewhere = tuple(
            refund if self._has_gateway else refund.model_copy(update={"reference": None})
            for other in self.books.sales_to(sale.customer)
            if other is not sale
            for refund in other.refunds
            if refund.created_at > since
        )
        # Without a gateway, it knows nothing of what became of this order's payments.
        hidden = {} if self._has_gateway else {"refunds": (), "dispute": Dispute.NONE}
        shown = sale.current.model_copy(update={**hidden, "customer_refunds": elsewhere})
        return web.json_response(text=shown.model_dump_json())

    async def _list(self, request: web.Request) -> web.Response:
        self._authorise(request)
        start, end = (datetime.fromisoformat(request.query[edge]) for edge in ("from", "to"))
        made = [(s, r) for s, r in self.books.all_refunds() if start <= r.created_at < end]
        skip = int(request.query.get("cursor", 0))
        page = RefundPage(
            refunds=tuple(
                ListedRefund(**dict(refund), order=sale.record.id)
                for sale, refund in made[skip : skip + _PAGE]
            ),
            next=str(skip + _PAGE) if skip + _PAGE < len(made) else None,
        )
        return web.json_response(text=page.model_dump_json())

    async def _changed(self, request: web.Request) -> web.Response:
        self._authorise(request)
        since, skip = (
            datetime.fromisoformat(request.query["since"]),
            int(request.query.get("cursor", 0)),
        )
        changed = [
            sale.record.id
            for sale in self.books.sales.values()
            if sale.changed_since(since, with_refunds=self._has_gateway)
        ]
        following = str(skip + _PAGE) if skip + _PAGE < len(changed) else None
        return web.json_response({"orders": changed[skip : skip + _PAGE], "next": following})

    async def _recent(self, request: web.Request) -> web.Response:
        self._authorise(request)
        records = (sale.record for sale in self.books.sales_to(request.query["email"]))
        listed = (
            ListedOrder(**dict(r), created_at=r.payments[0].created_at)
            for r in records
            if r.payments
        )
        return web.json_response(text=OrderList(orders=tuple(listed)[:100]).model_dump_json())

    async def _refund(self, request: web.Request) -> web.StreamResponse:
        sale, asked = self._sale(request), RefundRequest.model_validate_json(await request.read())
        return self._once(
            request, asked, sale.can_refund(asked), partial(self.books.refund, sale, asked)
        )

    async def _act(self, request: web.Request) -> web.StreamResponse:
        sale, asked = self._sale(request), ActionRequest.model_validate_json(await request.read())
        return self._once(request, asked, sale.can_do(asked), lambda _: self.books.do(sale, asked))

    def _once(
        self,
        request: web.Request,
        asked: Record,
        possible: bool,
        make: Callable[[Habit | None], Record],
    ) -> web.StreamResponse:
        key, habit = request.headers["idempotency-key"], None
        try:
            known = self.keys.recall(key, asked)
        except KeyReused:
            return web.json_response({"error": "key_reused"}, status=409)
        if known is None:
            habit, known = self._sale(request).next_habit(asked), (422, {"error": "declined"})
            if possible and habit != "decline":
                known = (201, make(habit).model_dump(mode="json"))
            self.keys.remember(key, asked, known)
        if habit == "lose_reply":
            return hang_up(request)
        return web.json_response(known[1], status=known[0])
