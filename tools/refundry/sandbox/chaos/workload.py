"""Generates a chaos run's cases. Each knows what it is owed, without asking Refundry's rules."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from refundry.rules.presets import preset_values
from refundry.sandbox.chaos.disputes import DisputeActor
from refundry.sandbox.scenarios.order_format import OrderSpec
from refundry.sandbox.scenarios.orders import shop_record
from refundry.sandbox.scenarios.times import ScenarioClock
from refundry.sandbox.simulators.order_store import PlannedFault, SimulatedOrder
from refundry.sandbox.simulators.zendesk.account import SimulatedTicket
from refundry.sandbox.stores import SandboxShop, ShopPlan

Kind = Literal[
    "eligible", "late", "stranger", "numberless", "large", "twice", "charged_twice", "declined",
    "pending", "regular", "emailed", "partly", "cancelled", "reshipped", "disputed",
]  # fmt: skip
_MIX: dict[Kind, int] = {
    "eligible": 30, "late": 10, "stranger": 5, "numberless": 10, "large": 10, "twice": 5,
    "charged_twice": 5, "declined": 5, "pending": 5, "regular": 15, "emailed": 10, "partly": 10,
    "cancelled": 10, "reshipped": 5, "disputed": 5,
}  # fmt: skip
# A provider refuses a second whole refund, so only a partial one can show a careless resend.
_PROVIDER_FAULTS: dict[Kind, PlannedFault] = {
    "declined": "decline",
    "pending": "pending",
    "partly": "lose_reply",
}
_WITH_DISPUTES = ("stripe", "shopify")
_BACKENDS = ("http", *_WITH_DISPUTES)
_REQUESTS: dict[Kind, str] = {"cancelled": "cancel_order", "reshipped": "reship"}
_FULFILMENT: dict[Kind, str] = {"late": "shipped", "partly": "delivered", "reshipped": "lost"}
_OWED_NOTHING_YET = ("late", "stranger", "large", "emailed", "cancelled", "reshipped", "disputed")

# The shop whose regular customers run into its limits, which are in minor units here.
TIGHT, PER_CUSTOMER = "tight", 30_000


def per_day(cases: int) -> int:
    """Returns the tight shop's daily limit: about half of what its customers will ask for."""
    return max(20_000, cases * 500)


def plans(cases: int) -> dict[str, ShopPlan]:
    """Returns the shops of a run: one on each back end, and one with tight limits."""
    polling = {"backend": {"poll_pending": "2s", "poll_disputes": "3s"}}
    rules = [*preset_values("academy")["rules"], "service_failed"]
    actions = dict.fromkeys(_REQUESTS.values(), "auto")
    roomy = {"limits": {"per_day": "100000000"}, "rules": rules, "actions": actions}
    limits = {"per_day": per_day(cases) // 100, "per_customer": PER_CUSTOMER // 100}
    tight = {"limits": limits | {"repeat_customer": "allow"}}
    return {name: ShopPlan("academy", roomy, polling, name) for name in _BACKENDS} | {
        TIGHT: ShopPlan("academy", tight)
    }


@dataclass
class ChaosCase:
    """One generated order and its tickets, with the most that may be paid on it."""

    kind: Kind
    store: SandboxShop
    sale: SimulatedOrder
    # The most that may be paid, in minor units. A click or a confirmation raises it.
    owed: int
    tickets: list[SimulatedTicket] = field(default_factory=list)
    dispute: DisputeActor | None = None

    @property
    def has_ended(self) -> bool:
        # The first note on a large case only asks for the click.
        return all(
            ticket.status == "solved"
            or len(self.store.helpdesk.notes(ticket)) > (self.kind == "large")
            for ticket in self.tickets
        ) and (self.dispute is None or self.dispute.has_ended)

    def advance(self) -> bool:
        """Plays the customer, the approver or the bank. Returns True once none has more to do."""
        ticket, helpdesk = self.tickets[0], self.store.helpdesk
        if self.dispute:
            return self.dispute.advance()
        if self.kind == "numberless" and "refundry_waiting" in ticket.tags:
            helpdesk.reply(ticket, self.sale.record.id)
        elif self.kind in ("emailed", "cancelled") and "refundry_waiting" in ticket.tags:
            self.owed = self.sale.record.total
            helpdesk.reply(ticket, "Yes")
        elif self.kind == "large" and helpdesk.notes(ticket):
            self.owed = self.sale.record.total
            helpdesk.click(ticket, helpdesk.approver, "approve")
        elif self.kind == "pending" and self.sale.made:
            self.sale.set_status(self.sale.made[0], "succeeded")
        else:
            return self.kind not in ("numberless", "emailed", "cancelled", "large", "pending")
        return True


def open_case(number: int, rng: random.Random, stores: Mapping[str, SandboxShop]) -> ChaosCase:
    """Creates an order of a random kind, and submits its tickets."""
    (kind,) = rng.choices(list(_MIX), list(_MIX.values()))
    backend = rng.choice(_WITH_DISPUTES if kind == "disputed" else _BACKENDS)
    store = stores[TIGHT if kind == "regular" else backend]
    minor = rng.randint(26_000, 29_000) if kind == "large" else rng.randint(1000, 12_000)
    total, payer = f"{minor / 100:.2f}", f"customer{number}@example.com"
    if kind == "regular":
        payer = f"regular{number // 50}@example.com"
    order: dict[str, Any] = {"id": f"ORD-{10_000 + number}", "email": payer, "total": total}
    order |= {"paid": "-20d"} if kind == "late" else {}
    order |= {"payments": [total, total]} if kind == "charged_twice" else {}
    order |= {"fulfilment": _FULFILMENT[kind]} if kind in _FULFILMENT else {}
    clock = ScenarioClock(datetime.now(UTC), "UTC")
    sale = store.order_store.put(shop_record(OrderSpec.model_validate(order), "USD", clock))
    sale.refund_faults += [_PROVIDER_FAULTS[kind]] if kind in _PROVIDER_FAULTS else []
    sale.action_faults += ["lose_reply"] if kind in _REQUESTS and rng.random() < 0.5 else []
    case = ChaosCase(kind, store, sale, 0 if kind in _OWED_NOTHING_YET else minor)
    sender = f"stranger{number}@example.com" if kind == "stranger" else payer
    form = {
        "order": None if kind == "numberless" else sale.record.id,
        "request": _REQUESTS.get(kind),
    }
    if kind == "partly":
        case.owed = minor // 3
        form |= {"reason": "service_failed", "amount": f"{case.owed / 100:.2f}"}
    if kind == "emailed":
        case.tickets = [
            store.helpdesk.submit(sender, f"Please refund {sale.record.id}.", form=None)
        ]
    else:
        case.tickets = [
            store.helpdesk.submit(sender, form=form) for _ in range(1 + (kind == "twice"))
        ]
    if kind == "disputed":
        due_at = datetime.now(UTC) + timedelta(days=9)
        chargeback = store.order_store.dispute(sale, "fraudulent", due_at, "needs_response")
        case.dispute = DisputeActor(store, chargeback, case.tickets[0], winnable=rng.random() < 0.5)
    return case
