"""A shop, with or without a payment gateway of its own, speaking the `http` contract."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

from aiohttp import web

from refundry.connectors.http_shop.contract import ListedRefund, RefundPage, RefundRequest
from refundry.contracts.orders import Dispute
from refundry.sandbox.simulators.base import Simulator, hang_up
from refundry.sandbox.simulators.books import Books, KeyReused, Keys, Sale

_PAGE = 100


class SimulatedShop(Simulator):
    def __init__(self, books: Books, *, has_gateway: bool = True) -> None:
        super().__init__()
        self.books, self._has_gateway = books, has_gateway
        self.read_token, self.write_token = secrets.token_hex(16), secrets.token_hex(16)
        self.keys = Keys[tuple[int, Any]]()
        self.app.router.add_get("/orders/{number}", self._read)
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
        money = (
            {"refunds": sale.refunds}
            if self._has_gateway
            else {"refunds": (), "dispute": Dispute.NONE}
        )
        shown = sale.record.model_copy(update={**money, "customer_refunds": elsewhere})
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

    async def _refund(self, request: web.Request) -> web.StreamResponse:
        sale, key = self._sale(request), request.headers["idempotency-key"]
        asked, habit = RefundRequest.model_validate_json(await request.read()), None
        try:
            known = self.keys.recall(key, asked)
        except KeyReused:
            return web.json_response({"error": "key_reused"}, status=409)
        if known is None:
            habit, known = sale.next_habit(), (422, {"error": "declined"})
            if habit != "decline" and sale.can_refund(asked):
                known = (201, self.books.refund(sale, asked, habit).model_dump(mode="json"))
            self.keys.remember(key, asked, known)
        if habit == "lose_reply":
            return hang_up(request)
        return web.json_response(known[1], status=known[0])
