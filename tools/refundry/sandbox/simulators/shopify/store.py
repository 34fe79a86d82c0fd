"""The queries and mutations of one store. Its search is as loose as the real one."""

import json
import re
from datetime import UTC, datetime, timedelta

from refundry.connectors.http_shop.contract import ActionRequest, RefundRequest
from refundry.contracts.codes import Action
from refundry.contracts.money import Money
from refundry.sandbox.simulators.books import Books, KeyReused, Keys, Sale
from refundry.sandbox.simulators.shopify import objects
from refundry.sandbox.simulators.shopify.changes import Changes
from refundry.sandbox.simulators.shopify.disputes import dispute_fields
from refundry.sandbox.simulators.shopify.graph import Json, connection

_TERM = re.compile(r"""(\w+):(?:>=)?(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(\S+))""")
_VISIBLE = timedelta(days=60)


class _UserError(Exception):
    pass


class Store(Changes):
    def __init__(self, books: Books) -> None:
        super().__init__(books)
        self.keys = Keys[str]()
        self.live = False
        self.scopes = ["read_orders", "read_all_orders", "write_orders"]
        # Changes to how orders are shown, by name, for what the books cannot express.
        self.overrides: dict[str, Json] = {}

    def root(self, key: str | None) -> Json:
        return (
            self.fields()
            | dispute_fields(self)
            | {
                "orders": self._orders,
                "order": lambda id: self._shown(self.sale(id)),  # noqa: A006
                "currentAppInstallation": {"accessScopes": [{"handle": s} for s in self.scopes]},
                "refundCreate": lambda input: self._refund(input, key),  # noqa: A006
            }
        )

    def _shown(self, sale: Sale) -> Json:
        return objects.order(sale, live=self.live) | self.overrides.get(sale.record.id, {})

    def _orders(self, first: int, query: str, after: str | None = None, **_: object) -> Json:
        terms = {
            m[1]: re.sub(r"\\(.)", r"\1", m[2] or m[3] or m[4] or "") for m in _TERM.finditer(query)
        }
        sales = self.books.sales
        # A field that it does not know filters nothing.
        if "email" in terms:
            sales = {sale.record.id.upper(): sale for sale in self.books.sales_to(terms["email"])}
        wanted = terms.get("name", "").lstrip("#").upper()
        names = {key.upper(): one.get("name", key).upper() for key, one in self.overrides.items()}
        found = [sale for key, sale in sales.items() if wanted in names.get(key, key)]
        if "updated_at" in terms:
            since = datetime.fromisoformat(terms["updated_at"])
            found = [sale for sale in found if sale.changed_since(since)]
        if status := terms.get("return_status"):
            found = [sale for sale in found if objects.return_status(sale) == status.upper()]
        if "read_all_orders" not in self.scopes:
            oldest = datetime.now(UTC) - _VISIBLE
            found = [s for s in found if all(p.created_at > oldest for p in s.record.payments)]
        page = connection(found[::-1], first, after)
        return page | {"nodes": [self._shown(sale) for sale in page["nodes"]]}

    def _refund(self, asked: Json, key: str | None) -> Json:
        sale = self.sale(asked["orderId"])
        try:
            if key is None:
                raise _UserError("The @idempotent directive is required for this mutation")
            if asked.get("currency", "USD") != sale.record.currency:
                raise _UserError("Currency must be the order's presentment currency")
            make = self._credit if asked.get("refundMethods") else self._cash
            made = self.keys.recall(key, json.dumps(asked)) or make(sale, asked)
        except KeyReused:
            return {"refund": None, "userErrors": [{"message": "The key has other parameters"}]}
        except _UserError as error:
            return {"refund": None, "userErrors": [{"message": str(error)}]}
        self.keys.remember(key, json.dumps(asked), made)
        # A replay is built from the records as they are now.
        current = next(r for r in (*sale.made, *objects.credits_of(sale)) if r.id == made)
        return {"refund": objects.refund(current, live=self.live), "userErrors": []}

    def _cash(self, sale: Sale, asked: Json) -> str:
        (transaction,) = asked["transactions"]
        request = RefundRequest(
            payment_id=objects.number_of(transaction["parentId"]),
            amount=Money.of(transaction["amount"], sale.record.currency).minor,
            currency=sale.record.currency,
            reference=asked["note"].removeprefix("Refundry "),
        )
        if transaction["gateway"] != objects.GATEWAY or not sale.can_refund(request):
            raise _UserError("Refund amount is greater than net payment received")
        habit = sale.next_habit()
        self.loses_reply = habit == "lose_reply"
        return self.books.refund(sale, request, habit).id

    def _credit(self, sale: Sale, asked: Json) -> str:
        credit = asked["refundMethods"][0]["storeCreditRefund"]
        request = ActionRequest(
            action=Action.CREDIT,
            reference=asked["note"].removeprefix("Refundry "),
            amount=Money.of(credit["amount"]["amount"], sale.record.currency).minor,
            expires_at=credit["expiresAt"],
        )
        if self.attempt(sale, request):
            raise _UserError("This order cannot be refunded to store credit")
        return sale.done[-1][1].id
