"""Gives each customer a random id, so that nothing lasting is derived from their address."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from refundry.contracts.operations import Erasure
from refundry.runtime.config.fingerprints import Fingerprints
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import Sql

# The longest that any limit looks back on a customer, with slack for time zones.
_KEY_OVERLAP = timedelta(days=92)

_FIND = """
    SELECT shop, fingerprint, (
        SELECT id::text FROM customers WHERE shop = asked.shop AND fingerprint = asked.fingerprint
    ) AS id FROM unnest($1::text[], $2::text[]) AS asked (shop, fingerprint)
"""
_LINK = """
    INSERT INTO customers SELECT shop, fingerprint, coalesce(id::uuid, gen_random_uuid())
    FROM unnest($1::text[], $2::text[], $3::text[]) AS given (shop, fingerprint, id) ORDER BY 1, 2
    ON CONFLICT (shop, fingerprint) DO UPDATE SET id = customers.id
    RETURNING shop, fingerprint, id::text
"""
_CASES = """
    SELECT id, state FROM cases WHERE body #>> '{claim,sender}' = ANY ($1::text[])
    UNION SELECT id, state FROM cases
    WHERE id IN (SELECT case_id FROM payouts WHERE customer = ANY ($1::text[]::uuid[]))
"""
_ENDED = ("completed", "rejected", "closed")


class Person(NamedTuple):
    shop: str
    # One for each key, oldest first.
    fingerprints: tuple[str, ...]


async def customer_ids(sql: Sql, people: Sequence[Person]) -> dict[Person, str | None]:
    """Each fingerprint comes to name the id that the oldest has, so a new key resets no limit."""
    known = await _known(sql, people)

    def id_of(person: Person) -> str | None:
        return next(
            (known[person.shop, f] for f in person.fingerprints if (person.shop, f) in known), None
        )

    for age in range(max(len(person.fingerprints) for person in people)):
        unlinked = {
            (person.shop, fingerprint): (person.shop, fingerprint, id_of(person))
            for person in people
            for fingerprint in person.fingerprints[age : age + 1]
            if (person.shop, fingerprint) not in known
        }
        if unlinked:
            rows = await sql.fetch(_LINK, *zip(*unlinked.values(), strict=True))
            known |= {(shop, fingerprint): id_ for shop, fingerprint, id_ in rows}
    return {person: id_of(person) for person in people}


async def customer_id(sql: Sql, shop: str, fingerprints: Sequence[str]) -> str | None:
    person = Person(shop, tuple(fingerprints))
    return (await customer_ids(sql, [person]))[person]


async def _known(sql: Sql, people: Sequence[Person]) -> dict[tuple[str, str], str]:
    asked = [(person.shop, one) for person in people for one in person.fingerprints]
    rows = await sql.fetch(_FIND, *zip(*asked, strict=True)) if asked else []
    return {(shop, fingerprint): id_ for shop, fingerprint, id_ in rows if id_}


async def require_key_overlap(sql: Sql, settings: Settings, keys: Fingerprints) -> None:
    """A key can stand alone once every customer whom a limit could count has been seen under it."""
    add = "INSERT INTO fingerprint_keys SELECT unnest($1::text[]) ON CONFLICT DO NOTHING"
    await sql.execute(add, keys.key_ids)
    ages = "SELECT min(since), min(since) FILTER (WHERE id = ANY ($1)), now() FROM fingerprint_keys"
    ((first, oldest_held, now),) = await sql.fetch(ages, keys.key_ids)
    if oldest_held > first and now < oldest_held + _KEY_OVERLAP:
        raise settings.mistake(
            "previous_fingerprint_key",
            f"must hold the earlier key until {oldest_held + _KEY_OVERLAP:%Y-%m-%d}, "
            "or customers' limits would start again from nothing",
        )


async def erase(sql: Sql, shop: str, fingerprints: Sequence[str]) -> Erasure:
    """Not while a case is open: deciding it again would link the customer anew."""
    ids = list((await _known(sql, [Person(shop, tuple(fingerprints))])).values())
    cases = await sql.fetch(_CASES, ids)
    still_open = sum(case["state"] not in _ENDED for case in cases)
    if not still_open:
        await sql.execute("DELETE FROM customers WHERE id = ANY ($1::text[]::uuid[])", ids)
        forget = "DELETE FROM particulars WHERE case_id = ANY ($1)"
        await sql.execute(forget, [case["id"] for case in cases])
    return Erasure(erased=bool(ids) and not still_open, cases=len(cases), open_cases=still_open)
