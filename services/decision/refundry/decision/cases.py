"""Loads a case under its lock, and stores a turn with all that follows from it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import asyncpg

from refundry.contracts.codes import State
from refundry.contracts.decisions import CaseMoved
from refundry.contracts.particulars import Particulars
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
    particulars: Particulars


# The database's clock is the one clock that all replicas share.
_LOAD = """
    SELECT body, version, clock_timestamp() AS now,
        (SELECT body FROM particulars WHERE case_id = $1 AND expires_at > now()) AS particulars
    FROM cases WHERE id = $1
"""
_NONE = Particulars()


async def peek(sql: Sql, case_id: str) -> Stored:
    return _stored(await sql.fetchrow(_LOAD, case_id), case_id)


def _stored(row: asyncpg.Record | None, case_id: str) -> Stored:
    if row is None:
        raise UnknownCase(case_id)
    particulars = (
        Particulars.model_validate_json(row["particulars"]) if row["particulars"] else _NONE
    )
    return Stored(Case.model_validate_json(row["body"]), row["version"], particulars)


async def forget_expired(sql: Sql) -> None:
    await sql.execute("DELETE FROM particulars WHERE expires_at <= now()")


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
    # The lock is taken first, so that the particulars are read as its last holder left them.
    lock = "SELECT FROM cases WHERE id = $1 AND shop = $2 FOR NO KEY UPDATE"
    locked = await transaction.sql.fetchrow(lock, case_id, desk.shop) is not None
    row = await transaction.sql.fetchrow(_LOAD, case_id) if locked else None
    before = _stored(row, case_id)
    assert row is not None
    if version not in (None, before.version):
        raise Overtaken
    case = Case.model_validate_json(row["body"])
    turn = Turn(case, desk.policy, desk.time_zone, row["now"], before.particulars)
    yield turn
    if case != before.case:
        await _store(transaction, desk, before.case, turn)
    await _keep_particulars(transaction.sql, before.particulars, turn)


async def _keep_particulars(sql: Sql, before: Particulars, turn: Turn) -> None:
    case = turn.case
    ended = case.state in (State.COMPLETED, State.REJECTED, State.CLOSED)
    needed = _NONE if ended and not (case.undelivered or case.needs_deciding) else turn.particulars
    if needed == _NONE != before:
        await sql.execute("DELETE FROM particulars WHERE case_id = $1", case.id)
    elif needed != before:
        await sql.execute(
            "INSERT INTO particulars VALUES ($1, $2) ON CONFLICT (case_id) "
            "DO UPDATE SET body = $2, expires_at = excluded.expires_at",
            case.id,
            needed.model_dump_json(),
        )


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
