"""Writes a signed export of a made-up shop: `python -m benchmarks.history RECORDS FOLDER`.

Its cases go through the real state machine, rules and payout steps, but through no service.
"""

import hashlib
import itertools
import random
import sys
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO

from refundry.contracts.codes import ClickAction, Intent, ReviewReason, State
from refundry.contracts.decisions import People, PolicyAdopted, Reviewers, ReviewersAppointed
from refundry.contracts.envelope import Payload, wrap
from refundry.contracts.facts import Usage
from refundry.contracts.money import Money
from refundry.contracts.orders import Order, Refund, RefundStatus
from refundry.contracts.payouts import ActionOrdered
from refundry.contracts.seals import DecisionsSealed, OutcomesSealed
from refundry.contracts.signatures import SigningKey
from refundry.contracts.tickets import Click, Reading, TicketRead
from refundry.decision.domain import conversation, outcomes
from refundry.decision.domain.case import Case
from refundry.decision.domain.deciding import on_verdict
from refundry.decision.domain.lookup import Lookup, gather
from refundry.decision.domain.update import CaseUpdate
from refundry.executor.domain.payout import Payout
from refundry.rules.verdict import decide
from refundry.sandbox.stores import ShopPlan

SHOP, CASES_A_DAY = "academy", 1000
POLICY = ShopPlan("academy", {"limits": {"per_day": "1000000"}}).as_policy()
_REVIEWERS = Reviewers(author="finance", approvers=People(users=(7,)))


class SignedLog:
    """Signs, chains, seals and writes one service's records."""

    def __init__(self, seal: type[DecisionsSealed | OutcomesSealed], out: BinaryIO) -> None:
        self.key, self._seal, self._out = SigningKey(), seal, out
        self._heads: dict[str, str] = {}
        self._period = 1
        self._digests: list[str] = []
        self._counts, self._total = Counter[str](), 0
        self.written = 0

    def write(self, data: Payload, at: datetime) -> None:
        event = wrap(data, shop=SHOP, service=data.topic.writers[0], time=at)
        chain = {"partitionkey": data.partition_key(SHOP)}
        self.write_json(event.model_dump(mode="json") | chain, data.worth)

    def write_json(self, event: dict[str, Any], worth: Money | None) -> None:
        chain = event["partitionkey"]
        previous = {"previous": self._heads[chain]} if chain in self._heads else {}
        value, self._heads[chain] = self.key.sign(event | previous | {"period": self._period})
        self._out.write(value + b"\n")
        self._digests.append(self._heads[chain])
        self._counts[event["type"]] += 1
        self._total += worth.minor if worth else 0
        self.written += 1

    def seal(self, day: date, at: datetime) -> None:
        seal = self._seal(
            period=self._period,
            day=day,
            counts=self._counts,
            totals=(Money(minor=self._total, currency="USD"),) if self._total else (),
            digest=hashlib.sha256("".join(sorted(self._digests)).encode()).hexdigest(),
        )
        self._period, self._digests, self._counts, self._total = self._period + 1, [], Counter(), 0
        self._heads = {SHOP: self._heads[SHOP]} if SHOP in self._heads else {}
        self.write(seal, at)


class _History:
    def __init__(self, out: BinaryIO) -> None:
        self.decision = SignedLog(DecisionsSealed, out)
        self.executor = SignedLog(OutcomesSealed, out)
        self._chance = random.Random(1)  # noqa: S311
        self._paid = defaultdict[date, int](int)

    def case(self, number: int, now: datetime) -> None:
        chance, order_id, payer = self._chance, f"ORD-{1000 + number}", f"customer-{number}"
        total = Money(minor=chance.choice((19, 45, 45, 80, 120, 180, 400)) * 100, currency="USD")
        paid_at = now - timedelta(days=chance.randrange(10))
        payment = {"id": f"pay_{number}", "amount": total, "status": "settled", "method": "card"}
        order = Order.model_validate(
            {"id": order_id, "total": total, "fulfilment": "pending"}
            | {"payments": [payment | {"at": paid_at}]}
        )
        update = CaseUpdate(Case(id=f"{SHOP}:{number}", ticket_id=number), POLICY, "UTC", now)
        asked = {"order": order_id, "intent": Intent.REFUND, "chosen_on_form": True}
        reading = {"position": 1, "audit_id": number, "at": now, "read_by": "form"} | asked
        update = self._decide(update, Reading.model_validate(reading), order, payer)
        if update.case.state is State.IN_REVIEW and update.case.review and chance.random() < 0.99:
            click = Click(
                position=2,
                audit_id=number,
                at=now,
                action=ClickAction.APPROVE if chance.random() < 0.9 else ClickAction.REJECT,
                reason=ReviewReason.OTHER,
                user_id=7,
                by_independent_agent=True,
                answers=update.case.review.prompt,
            )
            update = self._decide(update, click, order, payer)
        for command in [event for event in update.events if isinstance(event, ActionOrdered)]:
            update = self._pay(update, command)
        for event in update.events:
            if event.topic.lasting:
                self.decision.write(event, now)

    def _decide(
        self, update: CaseUpdate, entry: Reading | Click, order: Order, payer: str
    ) -> CaseUpdate:
        news = TicketRead(
            case_id=update.case.id,
            ticket_id=update.case.ticket_id,
            requester=None,
            origin="form",
            read_through=entry.position,
            entries=(entry,),
        )
        update = conversation.on_ticket_update(update, news, payer)
        usage = Usage(today=Money(minor=self._paid[update.now.date()], currency="USD"))
        update, facts = gather(update, Lookup("found", order, payer, usage=usage), _REVIEWERS)
        return on_verdict(update, facts, decide(facts, POLICY))

    def _pay(self, update: CaseUpdate, command: ActionOrdered) -> CaseUpdate:
        payout = Payout.reserve(command)
        self.executor.write(payout.outcome(), update.now)
        payout.begin_sending(update.now)
        (share,) = payout.shares
        made = {
            "id": f"re_{update.case.ticket_id}",
            "status": RefundStatus.SUCCEEDED,
            "at": update.now,
        }
        payout.reported(share.key, Refund.model_validate(dict(share) | made))
        self.executor.write(outcome := payout.outcome(), update.now)
        self._paid[update.now.date()] += command.amount.minor
        return outcomes.on_payout_changed(update, outcome)


def write(records: int, folder: Path, first_ticket: int = 1) -> int:
    """Writes whole days of records, which end about today. Returns how many records it wrote."""
    folder.mkdir(parents=True, exist_ok=True)
    days = -(-records // (CASES_A_DAY * 3))
    start = datetime.now(UTC).replace(hour=0, minute=0, second=0) - timedelta(days=days - 1)
    with (folder / "records.jsonl").open("wb") as out:
        history = _History(out)
        logs = (history.decision, history.executor)
        terms = {"version": POLICY.version, "hash": POLICY.hash, "author": POLICY.author}
        shop = {"policy": POLICY.model_dump(mode="json"), "time_zone": "UTC", "gateway": "http"}
        adopted = PolicyAdopted.model_validate({"sequence": 1, "text": ""} | terms | shop)
        history.decision.write(adopted, start)
        history.decision.write(ReviewersAppointed(sequence=2, **dict(_REVIEWERS)), start)
        for number in itertools.count(1):
            now = start + timedelta(days=1) * (number - 1) / CASES_A_DAY
            history.case(first_ticket + number - 1, now)
            written = sum(log.written for log in logs)
            if number % CASES_A_DAY == 0 or written >= records:
                for log in logs:
                    log.seal(now.date(), now)
            if written >= records:
                break
    (folder / "public.pem").write_text("".join(log.key.public_pem for log in logs))
    return written + len(logs)


if __name__ == "__main__":
    print(write(int(sys.argv[1]), Path(sys.argv[2])), "records")
