"""Carries out operators' commands, and the pause that a spike sets off."""

from refundry.contracts.codes import Operation, OperationReason
from refundry.contracts.decisions import OperationDone
from refundry.contracts.ids import case_id
from refundry.contracts.money import Money
from refundry.contracts.notices import SpikeAlert
from refundry.contracts.operations import (
    BookOperationOrdered,
    CaseSummary,
    OperationAnswered,
    OperationAsked,
    Spike,
)
from refundry.decision import customers, limits, oversight, reconciling
from refundry.decision.core.case import Case
from refundry.decision.shops import LockedShop
from refundry.runtime.logs import log
from refundry.runtime.sealing import order_seal

_MOST_CASES_SHOWN = 100
_FOR_THE_EXECUTOR = (
    Operation.RECONCILE,
    Operation.CORRECT,
    Operation.LIST_BREAKS,
    Operation.RESOLVE_BREAK,
    Operation.SEAL,
)


async def operate(shop: LockedShop, asked: OperationAsked) -> None:
    if asked.operation in _FOR_THE_EXECUTOR:
        await _pass_on(shop, asked)
        return
    erasure = None
    if asked.operation is Operation.ERASE:
        erasure = await customers.erase(shop.transaction.sql, shop.desk.shop, asked.customer)
    changes = {
        Operation.ERASE: bool(erasure and erasure.erased),
        Operation.PAUSE: shop.pause is None,
        Operation.RESUME: shop.pause is not None and shop.pause.reconcile_from is None,
        Operation.RESET_ORDER: asked.order is not None,
        Operation.ACCEPT_AUTONOMY: await oversight.is_recommended(shop, asked.action),
        Operation.SHOW: False,
    }[asked.operation]
    done = OperationDone(
        **asked.model_dump(), sequence=shop.next_sequence, changed=changes, erasure=erasure
    )
    await shop.record(done)
    if changes and asked.operation is Operation.RESET_ORDER and asked.order:
        await limits.reset_order(shop.transaction.sql, shop.desk.shop, asked.order, shop.now)
    elif changes and asked.operation is Operation.ACCEPT_AUTONOMY and asked.action:
        await oversight.accept(shop, asked.action, asked.operator)
    elif changes and asked.operation in (Operation.PAUSE, Operation.RESUME):
        await shop.set_pause(done, paused=asked.operation is Operation.PAUSE)
        shop.desk.release_held_cases(shop.transaction)
    shop.transaction.publish(shop.desk.shop, await _receipt(shop, done))


async def _pass_on(shop: LockedShop, asked: OperationAsked) -> None:
    await shop.record(OperationDone(**dict(asked), sequence=shop.next_sequence, changed=None))
    if asked.operation is Operation.SEAL:
        order_seal(shop.transaction, shop.desk.shop)
    if asked.operation is Operation.RECONCILE:
        reconciling.order_on_demand(shop, asked)
    else:
        shop.transaction.publish(shop.desk.shop, BookOperationOrdered(**dict(asked)))


async def pause_for_spike(shop: LockedShop, spike: Spike) -> None:
    done = OperationDone(
        sequence=shop.next_sequence,
        operation_id=f"spike-{shop.next_sequence}",
        operation=Operation.PAUSE,
        operator=None,
        reason=OperationReason.SPIKE,
        changed=True,
        spike=spike,
    )
    await shop.record(done)
    await shop.set_pause(done, paused=True)
    alert = SpikeAlert(sequence=done.sequence, spike=spike, owners=shop.desk.reviewers.owners)
    shop.transaction.publish(shop.desk.shop, alert)
    log.warning("paused_for_spike", shop=shop.desk.shop, count=spike.count)


async def _receipt(shop: LockedShop, done: OperationDone) -> OperationAnswered:
    sql, desk = shop.transaction.sql, shop.desk
    rows = await sql.fetch(
        "SELECT body FROM cases WHERE (shop = $1 AND order_key = upper($2)) OR id = $3 "
        "ORDER BY id LIMIT $4",
        desk.shop,
        done.order,
        case_id(desk.shop, done.ticket_id) if done.ticket_id else None,
        _MOST_CASES_SHOWN,
    )
    return OperationAnswered(
        operation_id=done.operation_id,
        changed=done.changed,
        erasure=done.erasure,
        pause=shop.pause,
        policy_version=desk.policy.version,
        today=tuple(await limits.daily_use(sql, desk, shop.now)),
        in_review=await sql.fetchval(
            "SELECT count(*) FROM cases WHERE shop = $1 AND state = 'in_review'", desk.shop
        ),
        cases=tuple(_summary(Case.model_validate_json(row["body"])) for row in rows),
    )


def _summary(case: Case) -> CaseSummary:
    amounts = [payout.standing for payout in case.payouts if payout.standing]
    return CaseSummary(
        ticket_id=case.ticket_id,
        order=case.claim.order if case.claim else None,
        state=case.state,
        reasons=case.reasons,
        rule=case.rule,
        paid=Money.total(amounts, amounts[0].currency) if amounts else None,
    )
