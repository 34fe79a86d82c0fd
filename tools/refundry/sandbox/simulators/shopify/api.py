"""Shopify's GraphQL endpoint: tokens that expire, a bucket of points, and errors inside a 200."""

import secrets
import time

from aiohttp import web

from refundry.sandbox.simulators.base import Simulator, hang_up
from refundry.sandbox.simulators.order_store import OrderStore
from refundry.sandbox.simulators.shopify.graph import GraphOperation, Json
from refundry.sandbox.simulators.shopify.store import StoreResolvers

_DEAREST_QUERY = 1000
_LONGEST_INPUT = 250
_PROTECTED = ("email", "firstName", "lastName", "phone", "address1", "address2", "zip")


def error(code: str) -> Json:
    """Builds the body of a GraphQL error."""
    return {"errors": [{"message": code.title(), "extensions": {"code": code}}]}


def _denial(path: list[str]) -> Json:
    message = f"Access denied for {path[-1]} field."
    if path[-1] in _PROTECTED:
        message = f"This app is not approved to use the {path[-1]} field."
    return {"message": message, "path": path, "extensions": {"code": "ACCESS_DENIED"}}


def _longest_list(given: object) -> int:
    if isinstance(given, dict):
        return max(map(_longest_list, given.values()), default=0)
    return len(given) if isinstance(given, list) else 0


class SimulatedShopify(Simulator):
    """Serves the Admin API's token and GraphQL routes from an `OrderStore`."""

    def __init__(self, order_store: OrderStore) -> None:
        super().__init__()
        self.store = StoreResolvers(order_store)
        self.secrets = {"read": secrets.token_hex(16), "write": secrets.token_hex(16)}
        # The bucket's size, and what flows back each second. A real store has 2,000 and 100.
        self.bucket, self.restore_rate = 10**9, 10**9
        self.throttled = 0
        # Fields that the apps lack the scope, or the approval, for.
        self.denied: set[str] = set()
        self._spent, self._counted_at = 0.0, time.monotonic()
        self._tokens: dict[str, str] = {}
        self.app.router.add_post("/admin/oauth/access_token", self._grant)
        self.app.router.add_post("/admin/api/2026-10/graphql.json", self._graphql)

    def expire_tokens(self) -> None:
        self._tokens.clear()

    def _run(self, operation: GraphOperation, app: str) -> Json:
        """Answers an operation. A mutation is run even if a field of its result is denied."""
        denied = self.denied | (set() if "read_customers" in self.store.scopes else {"customer"})
        path = next((p for p in operation.paths() if p[-1] in denied), None) if denied else None
        if operation.mutates and app != "write":
            path = next(operation.paths())
        if path is None or (operation.mutates and len(path) > 1):
            data = operation.answer(self.store.root(operation.idempotency_key))
            if path is None:
                return {"data": data}
        return {"data": {path[0]: None}, "errors": [_denial(path)]}

    async def _grant(self, request: web.Request) -> web.Response:
        asked = await request.json()
        app = asked["client_id"]
        if (asked["grant_type"], asked["client_secret"]) != (
            "client_credentials",
            self.secrets.get(app),
        ):
            return web.json_response({"error": "invalid_client"}, status=400)
        token = f"shpat_{secrets.token_hex(16)}"
        self._tokens[token] = app
        return web.json_response({"access_token": token, "expires_in": 86_399})

    async def _graphql(self, request: web.Request) -> web.StreamResponse:
        app = self._tokens.get(request.headers.get("x-shopify-access-token", ""))
        if app is None:
            return web.json_response({"errors": "Invalid API key or access token"}, status=401)
        asked = await request.json()
        operation = GraphOperation(asked["query"], asked["variables"])
        cost, now = operation.cost, time.monotonic()
        self._spent = max(0, self._spent - (now - self._counted_at) * self.restore_rate)
        self._counted_at = now
        if cost > _DEAREST_QUERY:
            answer = error("MAX_COST_EXCEEDED")
        elif _longest_list(asked["variables"]) > _LONGEST_INPUT:
            answer = error("MAX_INPUT_SIZE_EXCEEDED")
        elif self._spent + cost > self.bucket:
            self.throttled += 1
            answer = error("THROTTLED")
        else:
            self._spent += cost
            answer = self._run(operation, app)
        if self.store.loses_reply:
            self.store.loses_reply = False
            return hang_up(request)
        status = {
            "maximumAvailable": self.bucket,
            "currentlyAvailable": self.bucket - self._spent,
            "restoreRate": self.restore_rate,
        }
        cost_of_it = {"requestedQueryCost": cost, "throttleStatus": status}
        return web.json_response(answer | {"extensions": {"cost": cost_of_it}})
