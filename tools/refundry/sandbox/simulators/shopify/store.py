"""The queries and mutations of one store. Its search is as loose as the real one."""

import json
import re
from datetime import UTC, datetime, timedelta

from refundry.connectors.http_shop.contract import RefundRequest
from refundry.contracts.money import Money
from refundry.sandbox.simulators.books import Books, KeyReused, Keys, Sale
from refundry.sandbox.simulators.shopify import objects
from refundry.sandbox.simulators.shopify.graph import Json, connection

_TERM = re.compile(r"""(\w+):(?:>=)?(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(\S+))""")
_VISIBLE = timedelta(days=60)


class Store:
    def __init__(self, books: Books) -> None:
        self.books = books
        self.keys = Keys[str]()
        self.live = False
        self.scopes = ["read_orders", "read_all_orders", "write_orders"]
        # Changes to how orders are shown, by name, for what the books cannot express.
        self.overrides: dict[str, Json] = {}
        # Set by a mutation whose answer is to be lost on the way.
        self.loses_reply = False

    def root(self, key: str | None) -> Json:
        return {
            "orders": self._orders,
            "order": lambda id: self._shown(self.sale(id)),  # noqa: A006
            "currentAppInstallation": {"accessScopes": [{"handle": s} for s in self.scopes]},
            "refundCreate": lambda input: self._refund(input, key),  # noqa: A006
        }

    def sale(self, global_id: str) -> Sale:
        return self.books.sales[objects.number_of(global_id).upper()]

    def _shown(self, sale: Sale) -> Json:
        return objects.order(sale, live=self.live) | self.overrides.get(sale.record.id, {})

    def _orders(self, first: int, query: str, after: str | None = None, **_: str) -> Json:
        terms = {
            m[1]: re.sub(r"\\(.)", r"\1", m[2] or m[3] or m[4] or "") for m in _TERM.finditer(query)
        }
        found = list(self.books.sales.values())
        # A field that it does not know filters nothing.
        if "email" in terms:
            found = self.books.sales_to(terms["email"])
        if "name" in terms:
            wanted = terms["name"].lstrip("#").upper()
            found = [sale for sale in found if wanted in self._name(sale).upper()]
        if "updated_at" in terms:
            since = datetime.fromisoformat(terms["updated_at"])
            found = [sale for sale in found if objects.updated_at(sale) >= since]
        if "read_all_orders" not in self.scopes:
            oldest = datetime.now(UTC) - _VISIBLE
            found = [s for s in found if all(p.created_at > oldest for p in s.record.payments)]
        page = connection(found[::-1], first, after)
        return page | {"nodes": [self._shown(sale) for sale in page["nodes"]]}

    def _name(self, sale: Sale) -> str:
        return str(self.overrides.get(sale.record.id, {}).get("name", sale.record.id))

    def _refund(self, asked: Json, key: str | None) -> Json:
        def refused(message: str) -> Json:
            return {"refund": None, "userErrors": [{"message": message}]}

        if key is None:
            return refused("The @idempotent directive is required for this mutation")
        sale = self.sale(asked["orderId"])
        try:
            made = self.keys.recall(key, json.dumps(asked))
        except KeyReused:
            return refused("The idempotency key was used with other parameters")
        if made is None:
            if asked.get("currency", "USD") != sale.record.currency:
                return refused("Currency must be the order's presentment currency")
            (transaction,) = asked["transactions"]
            request = RefundRequest(
                payment_id=objects.number_of(transaction["parentId"]),
                amount=Money.of(transaction["amount"], sale.record.currency).minor,
                currency=sale.record.currency,
                reference=asked["note"].removeprefix("Refundry "),
            )
            if transaction["gateway"] != objects.GATEWAY or not sale.can_refund(request):
                return refused("Refund amount is greater than net payment received")
            habit = sale.next_habit()
            self.loses_reply = habit == "lose_reply"
            made = self.keys.remember(
                key, json.dumps(asked), self.books.refund(sale, request, habit).id
            )
        # A replay is built from the records as they are now.
        current = next(refund for refund in sale.made if refund.id == made)
        return {"refund": objects.refund(current, live=self.live), "userErrors": []}
