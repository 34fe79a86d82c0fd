"""Loads a case under its lock, and stores an update with all that follows from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import asyncpg

from refundry.contracts.codes import State
from refundry.contracts.decisions import CaseMoved
from refundry.contracts.envelope import AboutCase
from refundry.contracts.personal_data import PersonalData
from refundry.decision.domain.case import Case
from refundry.decision.domain.shop_context import ShopContext
from refundry.decision.domain.update import CaseUpdate
from refundry.decision.store import limits
from refundry.decision.store.clock import Clock
from refundry.runtime.db.database import Sql, Transaction
from refundry.runtime.db.writes import Write

_NONE = PersonalData()

# A case that is not there cannot be locked. If two replicas open it at once, one of them fails.
_OPEN = Write("""
    INSERT INTO cases (id, shop, version, body, state, order_key, with_a_person, held_since)
    SELECT * FROM unnest(
        $1::text[], $2::text[], $3::int[], $4::text[]::jsonb[],
        $5::text[], $6::text[], $7::bool[], $8::timestamptz[]
    )
""")
_CHANGE = Write("""
    UPDATE cases SET (shop, version, body, state, order_key, with_a_person, held_since) = (
        SELECT ($2::text[])[n], ($3::int[])[n], ($4::text[])[n]::jsonb,
            ($5::text[])[n], ($6::text[])[n], ($7::bool[])[n], ($8::timestamptz[])[n]
        FROM array_position($1::text[], id) AS n
    ) WHERE id = ANY ($1)
""")
_KEEP_TRANSITIONS = Write(
    "INSERT INTO transitions SELECT * FROM unnest($1::text[], $2::int[], $3::text[]::jsonb[])"
)
_DROP_PARTICULARS = Write("""
    DELETE FROM particulars
    WHERE case_id = ANY ($1::text[]) AND ($2::text[])[array_position($1, case_id)] IS NULL
""")
_KEEP_PARTICULARS = Write("""
    INSERT INTO particulars
    SELECT * FROM unnest($1::text[], $2::text[]::jsonb[]) AS given (id, body) WHERE body IS NOT NULL
    ON CONFLICT (case_id) DO UPDATE SET body = excluded.body, expires_at = excluded.expires_at
""")


class UnknownCase(Exception):
    pass


class VersionConflict(Exception):
    """The case changed after it was peeked at."""


@dataclass(frozen=True)
class Stored:
    shop: str
    case: Case
    version: int
    particulars: PersonalData


async def peek(sql: Sql, case_id: str) -> Stored:
    (found,) = await peek_all(sql, [case_id])
    if isinstance(found, UnknownCase):
        raise found
    return found


async def peek_all(sql: Sql, ids: list[str]) -> list[Stored | UnknownCase]:
    rows = await sql.fetch(
        """
        SELECT id, shop, version, body, (
            SELECT body FROM particulars WHERE case_id = cases.id AND expires_at > now()
        ) AS particulars FROM cases WHERE id = ANY ($1)
        """,
        ids,
    )
    found = {row["id"]: _stored(row) for row in rows}
    return [found.get(case_id) or UnknownCase(case_id) for case_id in ids]


async def _lock_all(sql: Sql, ids: Sequence[str]) -> dict[str, tuple[Stored | None, Clock]]:
    rows = await sql.fetch("SELECT * FROM lock_cases($1)", ids)
    clock = Clock(rows[-1]["now"])
    return {row["id"]: (_stored(row) if row["body"] else None, clock) for row in rows}


def _stored(row: asyncpg.Record) -> Stored:
    particulars = (
        PersonalData.model_validate_json(row["particulars"]) if row["particulars"] else _NONE
    )
    return Stored(row["shop"], Case.model_validate_json(row["body"]), row["version"], particulars)


async def forget_expired(sql: Sql) -> None:
    await sql.execute("DELETE FROM particulars WHERE expires_at <= now()")


def _cases_to_come(transaction: Transaction, shop: str) -> Iterable[str]:
    """One shop's at a time, to keep the order of locks: a shop's cases, then the shop."""
    yield from (news.case_id for of, news in transaction.coming_events(AboutCase) if of == shop)
    yield from (subject.case_id for subject in transaction.coming(limits.Subject))


@dataclass(frozen=True)
class Locked:
    """A case under its lock: as it is stored, and as the start of an update."""

    stored: Stored
    is_new: bool
    clock: Clock
    update: CaseUpdate


async def lock(
    transaction: Transaction,
    context: ShopContext,
    case_id: str,
    *,
    ticket_if_new: int | None = None,
) -> Locked:
    others = _cases_to_come(transaction, context.shop)
    found, clock = await transaction.recall(_lock_all, case_id, others)
    stored = found
    if stored is None and ticket_if_new:
        stored = Stored(context.shop, Case(id=case_id, ticket_id=ticket_if_new), 0, _NONE)
    if stored is None or stored.shop != context.shop:
        raise UnknownCase(case_id)
    update = CaseUpdate(
        stored.case, context.policy, context.time_zone, clock.now(), stored.particulars
    )
    return Locked(stored, found is None, clock, update)


async def save(
    transaction: Transaction, context: ShopContext, locked: Locked, update: CaseUpdate
) -> None:
    """Stores the case as it has become, and publishes the events that follow."""
    before, case = locked.stored, update.case
    changed = case != before.case
    particulars = _still_needed(case, update.particulars)
    after = Stored(context.shop, case, before.version + changed, particulars)
    transaction.recalled(_lock_all)[case.id] = after, locked.clock
    if locked.is_new or changed:
        is_new = locked.is_new or transaction.holds(_OPEN, case.id)
        _write_case(transaction, _OPEN if is_new else _CHANGE, after)
        await _follow_up(transaction, context, before.case, update)
    if after.particulars != before.particulars:
        _write_particulars(transaction, case.id, after.particulars)


def put_back(
    transaction: Transaction, stored: Stored, moves: Sequence[CaseMoved], *, is_new: bool
) -> None:
    """Stores a case that was rebuilt, with the transitions that were published for it."""
    case_id = stored.case.id
    _write_case(transaction, _OPEN if is_new else _CHANGE, stored)
    _write_particulars(transaction, case_id, _still_needed(stored.case, stored.particulars))
    for moved in moves:
        place = case_id, moved.sequence
        transaction.write(_KEEP_TRANSITIONS, place, *place, moved.model_dump_json())


def _write_particulars(transaction: Transaction, case_id: str, particulars: PersonalData) -> None:
    kept = None if particulars == _NONE else particulars.model_dump_json()
    for write in (_DROP_PARTICULARS, _KEEP_PARTICULARS):
        transaction.write(write, case_id, case_id, kept)


def _still_needed(case: Case, particulars: PersonalData) -> PersonalData:
    ended = case.state in (State.COMPLETED, State.REJECTED, State.CLOSED)
    return _NONE if ended and not (case.undelivered or case.needs_deciding) else particulars


def _write_case(transaction: Transaction, write: Write, stored: Stored) -> None:
    case, claim = stored.case, stored.case.claim
    transaction.write(
        write,
        case.id,
        *(case.id, stored.shop, stored.version, case.model_dump_json(), case.state),
        claim.order.upper() if claim and claim.order else None,
        case.is_with_a_person,
        claim.first_asked_at if claim and case.is_held else None,
    )


async def _follow_up(
    transaction: Transaction, context: ShopContext, before: Case, update: CaseUpdate
) -> None:
    case = update.case
    limits.take_note(transaction, context.shop, before, case)
    for event in update.events:
        transaction.publish(context.shop, event)
        if isinstance(event, CaseMoved):
            place = event.case_id, event.sequence
            transaction.write(_KEEP_TRANSITIONS, place, *place, event.model_dump_json())
            transaction.log("case_moved", case=case.id, state=event.state, reasons=event.reasons)
    if case.next_alarm != before.next_alarm:
        await transaction.set_timer(context.alarm_queue, case.id, case.next_alarm)
    # A job that finds work left over goes on with it, so one is needed only when there was none.
    if case.needs_deciding and not before.needs_deciding:
        transaction.enqueue(context.deciding_queue, case.id)
