"""Loads a case under its lock, and stores a turn with all that follows from it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from refundry.contracts.decisions import CaseMoved
from refundry.decision import limits
from refundry.decision.core.case import Case
from refundry.decision.core.turn import Turn
from refundry.decision.desk import Desk
from refundry.runtime.database import Sql, Transaction
from refundry.runtime.logs import log


class UnknownCase(Exception):
    pass


@dataclass(frozen=True)
class Stored:
    case: Case
    version: int


async def peek(sql: Sql, case_id: str) -> Stored:
    row = await sql.fetchrow("SELECT body, version FROM cases WHERE id = $1", case_id)
    if row is None:
        raise UnknownCase(case_id)
    return Stored(Case.model_validate_json(row["body"]), row["version"])


async def create(sql: Sql, shop: str, case: Case) -> None:
    await sql.execute(
        "INSERT INTO cases (id, shop, body) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        case.id,
        shop,
        case.model_dump_json(),
    )


class Overtaken(Exception):
    """The case changed after it was peeked at."""


@asynccontextmanager
async def turn_of(
    transaction: Transaction, desk: Desk, case_id: str, version: int | None = None
) -> AsyncIterator[Turn]:
    # The database's clock is the one clock that all replicas share.
    row = await transaction.sql.fetchrow(
        "SELECT body, version, clock_timestamp() AS now FROM cases WHERE id = $1 AND shop = $2 "
        "FOR NO KEY UPDATE",
        case_id,
        desk.shop,
    )
    if row is None:
        raise UnknownCase(case_id)
    if version not in (None, row["version"]):
        raise Overtaken
    before, case = Case.model_validate_json(row["body"]), Case.model_validate_json(row["body"])
    turn = Turn(case, desk.policy, desk.time_zone, row["now"])
    yield turn
    if case != before:
        await _store(transaction, desk, before, turn)


async def _store(transaction: Transaction, desk: Desk, before: Case, turn: Turn) -> None:
    case, claim, sql = turn.case, turn.case.claim, transaction.sql
    await sql.execute(
        """
        UPDATE cases SET version = version + 1, body = $2, state = $3, order_key = upper($4),
            with_a_person = $5, held_since = $6
        WHERE id = $1
        """,
        case.id,
        case.model_dump_json(),
        case.state,
        claim.order if claim else None,
        case.is_with_a_person,
        claim.first_asked_at if claim and case.is_held else None,
    )
    for payout in case.payouts:
        if payout not in before.payouts:
            await limits.store_payout(sql, desk.shop, payout)
    for event in turn.events:
        transaction.publish(desk.shop, event)
        if isinstance(event, CaseMoved):
            await _keep(sql, event)
    if case.next_alarm != before.next_alarm:
        await transaction.set_timer(desk.alarm_queue, case.id, case.next_alarm)
    # A job that finds work left over goes on with it, so one is needed only when there was none.
    if case.needs_deciding and not before.needs_deciding:
        transaction.enqueue(desk.deciding_queue, case.id)


async def _keep(sql: Sql, moved: CaseMoved) -> None:
    await sql.execute(
        "INSERT INTO transitions VALUES ($1, $2, $3)",
        moved.case_id,
        moved.sequence,
        moved.model_dump_json(),
    )
    log.info("case_moved", case=moved.case_id, state=moved.state, reasons=moved.reasons)
