"""Gives each customer a random id, so that nothing lasting is derived from their address."""

from collections.abc import Sequence
from datetime import timedelta

from refundry.contracts.operations import Erasure
from refundry.runtime.database import Sql
from refundry.runtime.fingerprints import Fingerprints
from refundry.runtime.settings import Settings

# The longest that any limit looks back on a customer, with slack for time zones.
_KEY_OVERLAP = timedelta(days=92)

_FIND = """
    SELECT id FROM customers WHERE shop = $1 AND fingerprint = ANY ($2)
    ORDER BY array_position($2, fingerprint)
"""
_LINK = """
    INSERT INTO customers VALUES ($1, $2, coalesce($3::uuid, gen_random_uuid()))
    ON CONFLICT (shop, fingerprint) DO UPDATE SET id = customers.id RETURNING id
"""
_CASES = """
    SELECT id, state FROM cases WHERE body #>> '{claim,sender}' = ANY ($1::text[])
    UNION SELECT id, state FROM cases
    WHERE id IN (SELECT case_id FROM payouts WHERE customer = ANY ($1::text[]::uuid[]))
"""
_ENDED = ("completed", "rejected", "closed")


async def customer_id(sql: Sql, shop: str, fingerprints: Sequence[str]) -> str | None:
    """Each fingerprint comes to name the id that the oldest has, so a new key resets no limit."""
    if not fingerprints:
        return None
    known = await sql.fetch(_FIND, shop, fingerprints)
    found = known[0]["id"] if known else None
    for fingerprint in fingerprints if len(known) < len(fingerprints) else ():
        linked = await sql.fetchval(_LINK, shop, fingerprint, found)
        found = found or linked
    return str(found)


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
    ids = [str(row["id"]) for row in await sql.fetch(_FIND, shop, fingerprints)]
    cases = await sql.fetch(_CASES, ids)
    still_open = sum(case["state"] not in _ENDED for case in cases)
    if not still_open:
        await sql.execute("DELETE FROM customers WHERE id = ANY ($1::text[]::uuid[])", ids)
        forget = "DELETE FROM particulars WHERE case_id = ANY ($1)"
        await sql.execute(forget, [case["id"] for case in cases])
    return Erasure(erased=bool(ids) and not still_open, cases=len(cases), open_cases=still_open)
