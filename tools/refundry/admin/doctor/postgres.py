"""Checks that each service's PostgreSQL role logs in, and finds its schema current."""

import asyncio

import asyncpg

from refundry.admin.doctor.findings import TIMEOUT_S, CheckFailed, Finding, run_check
from refundry.admin.unfinished import require_filled_in
from refundry.contracts.topics import SERVICES, ServiceName
from refundry.runtime.config.settings import Settings
from refundry.runtime.db import schema
from refundry.runtime.db.database import DATABASE_ERRORS

_CONNECTING = "Check postgres.url, and that the server is up."


async def check_postgres(settings: Settings) -> list[Finding]:
    checks = (run_check(f"postgres {s}", _role(settings, s), _CONNECTING) for s in SERVICES)
    return await asyncio.gather(*checks)


async def _role(settings: Settings, service: ServiceName) -> str:
    require_filled_in(settings, "postgres.url", settings.postgres.url)
    role = settings.role(service)
    user = settings.postgres.users.get(service, role)
    try:
        connection = await asyncpg.connect(
            settings.postgres.url,
            user=user,
            password=settings.secret(f"postgres.passwords.{service}"),
            timeout=TIMEOUT_S,
            server_settings={"search_path": role},
        )
    except asyncpg.InvalidAuthorizationSpecificationError as error:
        mend = "Run `refundry migrate`, which makes the role and sets its password."
        raise CheckFailed(str(error), mend) from None
    except DATABASE_ERRORS as error:
        raise CheckFailed(f"cannot connect: {str(error) or 'no answer'}", _CONNECTING) from None
    try:
        if await connection.fetchval("SHOW transaction_read_only") == "on":
            raise CheckFailed("the server is read-only", "Point postgres.url at the primary.")
        if due := await schema.outstanding(connection, service):
            raise CheckFailed(f"migrations not applied: {len(due)}", "Run `refundry migrate`.")
    finally:
        connection.terminate()
    return f"{user} logs in, and its schema is current"
