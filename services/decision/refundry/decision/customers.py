"""Gives each customer a random id, so that nothing lasting is derived from their address."""

from refundry.runtime.database import Sql


async def customer_id(sql: Sql, shop: str, fingerprint: str | None) -> str | None:
    if fingerprint is None:
        return None
    find = "SELECT id FROM customers WHERE shop = $1 AND fingerprint = $2"
    add = "INSERT INTO customers (shop, fingerprint) VALUES ($1, $2) ON CONFLICT DO NOTHING"
    found = await sql.fetchval(find, shop, fingerprint)
    if found is None:
        await sql.execute(add, shop, fingerprint)
        found = await sql.fetchval(find, shop, fingerprint)
    return str(found)
