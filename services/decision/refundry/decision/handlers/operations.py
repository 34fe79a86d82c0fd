"""Carries out operators' commands, and the pause that a spike sets off."""

from refundry.contracts.codes import Operation
from refundry.contracts.decisions import OperationDone
from refundry.contracts.ids import case_id
from refundry.contracts.money import Money
from refundry.contracts.operations import (
    BookOperationOrdered,
    CaseSummary,
    OperationAnswered,
    OperationAsked,
)
from refundry.decision.domain.case import Case
from refundry.decision.jobs import reconciliation
from refundry.decision.store import customers, limits, oversight
from refundry.decision.store.shops import LockedShop, release_held_cases
from refundry.runtime.audit_log.sealing import order_seal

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
        erasure = await customers.erase(shop.transaction.sql, shop.context.shop, asked.customer)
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
        await limits.reset_order(shop.transaction.sql, shop.context.shop, asked.order, shop.now)
    elif changes and asked.operation is Operation.ACCEPT_AUTONOMY and asked.action:
        await oversight.accept(shop, asked.action, asked.operator)
    elif changes and asked.operation in (Operation.PAUSE, Operation.RESUME):
        await shop.set_pause(done, paused=asked.operation is Operation.PAUSE)
        release_held_cases(shop.transaction, shop.context)
    shop.transaction.publish(shop.context.shop, await _receipt(shop, done))


async def _pass_on(shop: LockedShop, asked: OperationAsked) -> None:
    await shop.record(OperationDone(**dict(asked), sequence=shop.next_sequence, changed=None))
    if asked.operation is Operation.SEAL:
        order_seal(shop.transaction, shop.context.shop)
    if asked.operation is Operation.RECONCILE:
        reconciliation.order_on_demand(shop, asked)
    else:
        shop.transaction.publish(shop.context.shop, BookOperationOrdered(**dict(asked)))


async def _receipt(shop: LockedShop, done: OperationDone) -> OperationAnswered:
    sql, context = shop.transaction.sql, shop.context
    rows = await sql.fetch(
        "SELECT body FROM cases WHERE (shop = $1 AND order_key = upper($2)) OR id = $3 "
        "ORDER BY id LIMIT $4",
        context.shop,
        done.order,
        case_id(context.shop, done.ticket_id) if done.ticket_id else None,
        _MOST_CASES_SHOWN,
    )
    return OperationAnswered(
        operation_id=done.operation_id,
        changed=done.changed,
        erasure=done.erasure,
        pause=shop.pause,
        policy_version=context.policy.version,
        today=tuple(await limits.daily_use(sql, context, shop.now)),
        in_review=await sql.fetchval(
            "SELECT count(*) FROM cases WHERE shop = $1 AND state = 'in_review'", context.shop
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
