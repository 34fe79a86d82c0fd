"""Rebuilds decision's cases, and the payouts that its limits are counted from."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from refundry.admin.rebuild.gap import Events, of_type
from refundry.admin.rebuild.policies import PolicyHistory
from refundry.admin.rebuild.restoring import CaseInput, RestoredCase, restore_case
from refundry.contracts.codes import Operation
from refundry.contracts.decisions import CaseMoved, OperationDone
from refundry.contracts.envelope import Event
from refundry.contracts.ids import dispute_of, ticket_of
from refundry.contracts.notices import Delivery
from refundry.contracts.payouts import PayoutChanged
from refundry.contracts.personal_data import PersonalData
from refundry.contracts.tickets import TicketRead
from refundry.decision.domain.case import Case, CasePayout
from refundry.decision.domain.shop_context import Queues
from refundry.decision.store import abuse, cases, payouts
from refundry.runtime.db.database import Transaction, now


@dataclass
class RebuiltCases:
    """What rebuilding the cases came to."""

    count: int = 0
    # The events that they have taken in, and which the service must therefore pass over.
    taken_in: list[Event[Any]] = field(default_factory=list)
    handed_over: list[str] = field(default_factory=list)
    payouts: list[tuple[str, CasePayout]] = field(default_factory=list)


async def rebuild_cases(
    transaction: Transaction,
    decisions: Events,
    unread: Events,
    policies: Mapping[str, PolicyHistory],
) -> RebuiltCases:
    moves: dict[tuple[str, str], list[CaseMoved]] = defaultdict(list)
    news: dict[tuple[str, str], list[Event[Any]]] = defaultdict(list)
    for moved in of_type(decisions, CaseMoved):
        moves[moved.shop, moved.data.case_id].append(moved.data)
    for event in unread:
        about_a_case = isinstance(event.data, TicketRead | PayoutChanged | Delivery)
        if about_a_case and event.shop in policies and not dispute_of(event.data.case_id):
            news[event.shop, event.data.case_id].append(event)
            if isinstance(event.data, TicketRead):
                abuse.store_photos(transaction, event.shop, event.data)

    rebuilt = RebuiltCases()
    for key in sorted(moves.keys() | news.keys()):
        await _rebuild_case(transaction, *key, moves[key], news[key], policies[key[0]], rebuilt)
    await _count_payouts(transaction, decisions, rebuilt.payouts)
    return rebuilt


async def _rebuild_case(
    transaction: Transaction,
    shop: str,
    case_id: str,
    moves: list[CaseMoved],
    news: list[Event[Any]],
    policies: PolicyHistory,
    rebuilt: RebuiltCases,
) -> None:
    (found,) = await cases.find(transaction.sql, [case_id])
    new = cases.StoredCase(shop, Case(id=case_id, ticket_id=ticket_of(case_id)), 0, PersonalData())
    before = found if isinstance(found, cases.StoredCase) else new
    inputs = tuple(CaseInput(event.time, event.data) for event in news)
    backup = RestoredCase(before.case, before.personal_data, inputs)
    end = restore_case(backup, moves, policies, now())
    if end.handed_over:
        rebuilt.handed_over.append(case_id)
    left = {id(given.data) for given in end.inputs}
    rebuilt.taken_in += [event for event in news if id(event.data) not in left]
    if (case := end.case) == before.case:
        return
    rebuilt.count += 1
    rebuilt.payouts += [(shop, p) for p in case.payouts if p not in before.case.payouts]
    after = cases.StoredCase(shop, case, before.version + 1, end.personal_data)
    cases.put_back(transaction, after, moves, is_new=before is new)
    queues = Queues(shop)
    transaction.set_timer(queues.alarm_queue, case_id, case.next_alarm)
    if case.needs_deciding:
        transaction.enqueue(queues.deciding_queue, case_id)


async def _count_payouts(
    transaction: Transaction, decisions: Events, changed: list[tuple[str, CasePayout]]
) -> None:
    """Stores payouts and resets in order of time, since a reset frees only earlier payouts."""
    steps: list[tuple[datetime, str, CasePayout | str]] = [
        (payout.command.issued_at, shop, payout) for shop, payout in changed
    ]
    steps += [
        (event.time, event.shop, event.data.order)
        for event in of_type(decisions, OperationDone)
        if event.data.operation is Operation.RESET_ORDER and event.data.order
    ]
    for at, shop, step in sorted(steps, key=lambda step: step[0]):
        if isinstance(step, str):
            await payouts.reset_order(transaction.sql, shop, step, at)
        else:
            await transaction.connection()
            payouts.store_payout(transaction, shop, step)
    for moved in of_type(decisions, CaseMoved):
        proposal = moved.data.verdict.proposal if moved.data.verdict else None
        if moved.data.facts.shadow and proposal and proposal.rule:
            payouts.store_shadow(transaction, moved.shop, moved.data.facts, proposal.amount)
