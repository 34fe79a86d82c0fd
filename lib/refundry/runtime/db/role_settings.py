"""The PostgreSQL settings that a service needs. `refundry migrate` stores them with its role.

They cannot be sent when connecting, because a pooler refuses or drops them.
"""

from refundry.runtime.config.settings import Settings
from refundry.runtime.db.sql import Sql

IDLE_TIMEOUT = "idle_in_transaction_session_timeout"
MEND = "Run `refundry migrate`. Behind PgBouncer, then give it the command RECONNECT."

# Nearly every statement looks rows up by a key, so one plan serves it whatever its values.
_PLANNING = {
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "max_parallel_workers_per_gather": "0",
    "jit": "off",
}


def wanted(settings: Settings, service: str) -> dict[str, str]:
    """Returns each setting's value, spelt as in `pg_settings`."""
    return {
        "search_path": settings.role(service),
        # A frozen process must not hold its row locks for longer than its leases.
        IDLE_TIMEOUT: str(max(int(settings.timing.lease.total_seconds() * 1000), 1)),
        **_PLANNING,
    }


async def not_in_force(sql: Sql, settings: Settings, service: str) -> str | None:
    """Returns the settings that are wrong in this session, in words. A shorter time-out is safe."""
    right = wanted(settings, service)
    rows = await sql.fetch("SELECT name, setting FROM pg_settings WHERE name = ANY($1)", [*right])
    found = {row["name"]: row["setting"] for row in rows}
    if 0 < int(found[IDLE_TIMEOUT]) < int(right[IDLE_TIMEOUT]):
        del right[IDLE_TIMEOUT]
    wrong = [f"{n} is {found.get(n)}, not {v}" for n, v in right.items() if found.get(n) != v]
    return "; ".join(wrong) or None
