"""Measures the processor time that deciding one very large order takes.

It covers all that the decision service does between the shop's answer and the commit: matching the
customer's words to the lines, the rules, the case's transition, and serialising what is stored.

    python -m benchmarks.large_order [LINES]
"""

import statistics
import sys
import time
from datetime import UTC, datetime, timedelta

from refundry.contracts.codes import Action, ClaimReason, Intent, Trigger
from refundry.contracts.decisions import Reviewers
from refundry.contracts.facts import Claim, Usage
from refundry.contracts.money import Money
from refundry.contracts.orders import (
    MOST_LINES,
    Fulfilment,
    Line,
    Method,
    Order,
    Payment,
    PaymentStatus,
    Shipment,
)
from refundry.contracts.personal_data import Mention, PersonalData, word_digests
from refundry.decision.domain.case import Case
from refundry.decision.domain.deciding import on_verdict
from refundry.decision.domain.lookup import Lookup, gather
from refundry.decision.domain.update import CaseUpdate
from refundry.rules.verdict import decide
from refundry.sandbox.stores import ShopPlan

NOW = datetime.now(UTC)
RUNS = 7
# Each request: its intent and reason, whether it names a line, and how the order stands.
REQUESTS = {
    "one item damaged": (Intent.REFUND, ClaimReason.DAMAGED, True, "delivered"),
    "damaged, no item named": (Intent.REFUND, ClaimReason.DAMAGED, False, "delivered"),
    "no reason given": (Intent.REFUND, None, False, "delivered"),
    "return everything": (Intent.REFUND, ClaimReason.CHANGED_MIND, False, "delivered"),
    "everything is back": (Intent.REFUND, ClaimReason.SENT_BACK, False, "returned"),
    "replace one, many parcels": (Intent.RESHIP, ClaimReason.DAMAGED, True, "mixed"),
    "return everything, many parcels": (Intent.REFUND, ClaimReason.CHANGED_MIND, False, "mixed"),
    "cancel one item": (Intent.CANCEL_ITEMS, None, True, "pending"),
}


def order_of(size: int, stands: str) -> Order:
    def shipments(number: int) -> tuple[Shipment, ...]:
        at = NOW - timedelta(days=number % 20)
        return (Shipment(count=1, status=Fulfilment.DELIVERED, at=at),) * (stands == "mixed")

    price, total = Money(minor=199, currency="USD"), Money(minor=199 * size, currency="USD")
    paid = Payment(id="1", amount=total, status=PaymentStatus.SETTLED, method=Method.CARD, at=NOW)
    return Order(
        id="#1001",
        total=total,
        payments=(paid,),
        fulfilment=Fulfilment(stands.replace("returned", "delivered")),
        fulfilled_at=NOW,
        lines=tuple(
            Line(id=str(n), price=price, returned=stands == "returned", shipments=shipments(n))
            for n in range(size)
        ),
        unit_actions=(Action.RESHIP, Action.CANCEL_ITEMS),
    )


def main(size: int) -> None:
    policy = ShopPlan("retail").as_policy()
    names = {str(n): f"Linen napkin, pattern no{n}x - Blue" for n in range(size)}
    for title, (intent, reason, names_one, stands) in REQUESTS.items():
        claim = Claim(
            intent=intent,
            reason=reason,
            chosen_on_form=True,
            first_asked_at=NOW,
            last_asked_at=NOW,
            audit_id=1,
            sender="ana",
            verified=True,
            order="#1001",
        )
        said = PersonalData(mentions=(Mention(words=word_digests("the no7x one")),) * names_one)
        case = Case(id="shop:1", ticket_id=1, claim=claim, due=Trigger.CUSTOMER)
        usage = Usage(today=Money(minor=0, currency="USD"))
        lookup = Lookup("found", order_of(size, stands), "ana", (), usage, names)
        times = []
        for _ in range(RUNS):
            began = time.process_time()
            update, facts = gather(CaseUpdate(case, policy, "UTC", NOW, said), lookup, Reviewers())
            verdict = decide(facts, policy)
            update = on_verdict(update, facts, verdict)
            stored = [record.model_dump_json() for record in (update.case, *update.events)]
            times.append(time.process_time() - began)
        outcome = (*verdict.reasons, verdict.state)[0]
        median, largest = statistics.median(times) * 1000, max(map(len, stored)) // 1000
        print(f"{title:32} {median:6.1f} ms  {outcome:16} largest record {largest} kB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else MOST_LINES)
