"""Gives a service the PostgreSQL role that it logs in as, with its rights and settings."""

import asyncpg

from refundry.contracts.topics import ServiceName
from refundry.runtime.config.settings import Settings
from refundry.runtime.db import role_settings
from refundry.runtime.db.connection import DATABASE_ERRORS, connect
from refundry.runtime.db.database import Connection


async def provide_role(admin: Connection, settings: Settings, service: ServiceName) -> None:
    """Lets a service work in its schema, which must exist.

    A role that `postgres.users` names is someone else's making, and keeps its password. A name
    there that is no role is taken for a pooler's name for ours, such as `refundry_intake.tenant`.
    """
    ours, login = settings.role(service), settings.login(service)
    if login == await admin.fetchval("SELECT current_user"):
        cause = "is the administrator, who owns the tables; give the service a role of its own"
        raise settings.mistake(f"postgres.users.{service}", cause)
    if login == ours or not await _exists(admin, login):
        login = ours
        await _make(admin, ours, settings.secret(f"postgres.passwords.{service}"))
    # A second login that inherits our role gets no rights of its own, so that it can be dropped.
    inherited = "SELECT pg_has_role($1, to_regrole($2), 'USAGE')"
    grantee = _quoted(ours if await admin.fetchval(inherited, login, ours) else login)
    await admin.execute(
        f"""
        GRANT USAGE ON SCHEMA "{ours}" TO {grantee};
        GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA "{ours}" TO {grantee};
        REVOKE INSERT, UPDATE, DELETE ON "{ours}".migrations FROM {grantee};
        """
    )
    await _store_settings(admin, settings, service, login)


async def _exists(admin: Connection, role: str) -> bool:
    return bool(await admin.fetchval("SELECT true FROM pg_roles WHERE rolname = $1", role))


async def _make(admin: Connection, role: str, password: str) -> None:
    await admin.execute(
        await admin.fetchval(
            "SELECT format('%s ROLE %I LOGIN PASSWORD %L', $1::text, $2::text, $3::text)",
            "ALTER" if await _exists(admin, role) else "CREATE",
            role,
            password,
        )
    )


async def _store_settings(
    admin: Connection, settings: Settings, service: ServiceName, login: str
) -> None:
    statements = "".join(
        f"ALTER ROLE {_quoted(login)} SET {name} = '{value}';"
        for name, value in role_settings.wanted(settings, service).items()
    )
    try:
        async with admin.transaction():
            await admin.execute(statements)
    except asyncpg.InsufficientPrivilegeError:
        # Without CREATEROLE, only the role itself may change its settings.
        url, key = settings.secret("postgres.admin_url"), f"postgres.passwords.{service}"
        try:
            itself = await connect(url, user=login, password=settings.secret(key), timeout=10)
        except DATABASE_ERRORS as error:
            raise settings.mistake(key, f"cannot connect as {login}: {error}") from None
        try:
            await itself.execute(statements)
        finally:
            await itself.close()


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
