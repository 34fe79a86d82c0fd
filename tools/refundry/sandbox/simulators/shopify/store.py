"""The queries and mutations of one store. Its search is as loose as the real one."""

import json
import re
from datetime import UTC, datetime, timedelta

from refundry.contracts.money import Money
from refundry.sandbox.simulators.idempotency import IdempotencyKeys, KeyReused
from refundry.sandbox.simulators.order_store import OrderStore, SimulatedOrder
from refundry.sandbox.simulators.shop_documents import ActionInput, RefundInput
from refundry.sandbox.simulators.shopify import objects
from refundry.sandbox.simulators.shopify.changes import OrderMutations
from refundry.sandbox.simulators.shopify.disputes import dispute_fields
from refundry.sandbox.simulators.shopify.graph import Json, connection

_TERM = re.compile(r"""(\w+):(?:>=)?(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(\S+))""")
_VISIBLE = timedelta(days=60)


class _UserError(Exception):
    pass


class StoreResolvers(OrderMutations):
    """Resolves every top-level field of one store."""

    def __init__(self, order_store: OrderStore) -> None:
        super().__init__(order_store)
        self.keys = IdempotencyKeys[str]()
        self.live = False
        self.scopes = ["read_orders", "read_all_orders", "write_orders"]
        # Changes to how orders are shown, by name, for what the order store cannot express.
        self.overrides: dict[str, Json] = {}

    def root(self, key: str | None) -> Json:
        return (
            self.fields()
            | dispute_fields(self)
            | {
                "orders": self._orders,
                "order": lambda id: self._shown(self.order(id)),  # noqa: A006
                "currentAppInstallation": {"accessScopes": [{"handle": s} for s in self.scopes]},
                "refundCreate": lambda input: self._refund(input, key),  # noqa: A006
            }
        )

    def _shown(self, order: SimulatedOrder) -> Json:
        return objects.order_object(order, live=self.live) | self.overrides.get(order.record.id, {})

    def _orders(self, first: int, query: str, after: str | None = None, **_: object) -> Json:
        terms = {
            m[1]: re.sub(r"\\(.)", r"\1", m[2] or m[3] or m[4] or "") for m in _TERM.finditer(query)
        }
        orders = self.order_store.orders
        # A field that it does not know filters nothing.
        if "email" in terms:
            orders = {
                order.record.id.upper(): order
                for order in self.order_store.orders_of(terms["email"])
            }
        wanted = terms.get("name", "").lstrip("#").upper()
        names = {key.upper(): one.get("name", key).upper() for key, one in self.overrides.items()}
        found = [order for key, order in orders.items() if wanted in names.get(key, key)]
        if "updated_at" in terms:
            since = datetime.fromisoformat(terms["updated_at"])
            found = [order for order in found if order.changed_since(since)]
        if status := terms.get("return_status"):
            found = [order for order in found if objects.return_status(order) == status.upper()]
        if "read_all_orders" not in self.scopes:
            oldest = datetime.now(UTC) - _VISIBLE
            found = [s for s in found if all(p.created_at > oldest for p in s.record.payments)]
        page = connection(found[::-1], first, after)
        return page | {"nodes": [self._shown(order) for order in page["nodes"]]}

    def _refund(self, asked: Json, key: str | None) -> Json:
        order = self.order(asked["orderId"])
        try:
            if key is None:
                raise _UserError("The @idempotent directive is required for this mutation")
            if asked.get("currency", "USD") != order.record.currency:
                raise _UserError("Currency must be the order's presentment currency")
            make = self._credit if asked.get("refundMethods") else self._cash
            made = self.keys.recall(key, json.dumps(asked)) or make(order, asked)
        except KeyReused:
            return {"refund": None, "userErrors": [{"message": "The key has other parameters"}]}
        except _UserError as error:
            return {"refund": None, "userErrors": [{"message": str(error)}]}
        self.keys.remember(key, json.dumps(asked), made)
        # A replay is built from the records as they are now.
        current = next(r for r in (*order.made, *objects.credits_of(order)) if r.id == made)
        return {"refund": objects.refund(current, live=self.live), "userErrors": []}

    def _cash(self, order: SimulatedOrder, asked: Json) -> str:
        (transaction,) = asked["transactions"]
        request = RefundInput(
            payment_id=objects.number_of(transaction["parentId"]),
            amount=Money.of(transaction["amount"], order.record.currency).minor,
            currency=order.record.currency,
            reference=asked["note"].removeprefix("Refundry "),
        )
        if transaction["gateway"] != objects.GATEWAY or not order.can_refund(request):
            raise _UserError("Refund amount is greater than net payment received")
        fault = order.next_fault()
        self.loses_reply = fault == "lose_reply"
        return self.order_store.refund(order, request, fault).id

    def _credit(self, order: SimulatedOrder, asked: Json) -> str:
        credit = asked["refundMethods"][0]["storeCreditRefund"]
        request = ActionInput(
            action="credit",
            reference=asked["note"].removeprefix("Refundry "),
            amount=Money.of(credit["amount"]["amount"], order.record.currency).minor,
            expires_at=credit["expiresAt"],
        )
        if self.attempt(order, request):
            raise _UserError("This order cannot be refunded to store credit")
        return order.done[-1][1].id
