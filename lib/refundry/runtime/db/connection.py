"""Opens connections that work both directly and through a pooler such as PgBouncer.

A pooler may run each transaction in another session of the server. So nothing may outlive a
transaction: no SET, session lock, LISTEN, temporary table or named statement.
"""

from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, urlsplit

import asyncpg

from refundry.runtime.config.settings import Settings
from refundry.runtime.db.sql import Connection

DATABASE_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, OSError)

if TYPE_CHECKING:
    _Base = asyncpg.Connection[asyncpg.Record]
else:
    _Base = asyncpg.Connection


class PoolerSafeConnection(_Base):
    """Leaves no prepared statement on the server, unless the session is known to be its own.

    asyncpg numbers its statements in each process, so behind a pooler one replica could run
    another's. Here only their types are remembered, and their text is sent each time.

    This overrides two private methods, because `statement_cache_size=0` is not enough. With it a
    cursor is still named. And every statement takes two round trips, between which the server does
    not count a frozen process as idle, and so never takes its locks away.
    """

    has_own_session = False

    async def identify_session(self) -> None:
        """Finds out whether a pooler is in between: it announces a process id of its own making."""
        backend = await self.fetchval("SELECT pg_backend_pid()")
        self.has_own_session = backend == self.get_server_pid()

    def _get_unique_id(self, prefix: str) -> str:
        if prefix == "stmt" and not self.has_own_session:
            return ""
        return str(super()._get_unique_id(prefix))  # type: ignore[misc]

    async def _get_statement(self, *arguments: Any, **options: Any) -> Any:
        statement = await super()._get_statement(*arguments, **options)  # type: ignore[misc]
        if not statement.name:
            statement.mark_unprepared()
        return statement


async def identify_session(connection: Connection) -> None:
    """Prepares a pool's new connection."""
    assert isinstance(connection, PoolerSafeConnection)
    await connection.identify_session()


async def connect(url: str, **options: Any) -> PoolerSafeConnection:
    """Opens one connection. It takes asyncpg's options, and raises its errors."""
    connection = await asyncpg.connect(url, connection_class=PoolerSafeConnection, **options)
    await connection.identify_session()
    return connection


async def connect_as_administrator(settings: Settings) -> PoolerSafeConnection:
    url = settings.secret("postgres.admin_url")
    try:
        # One statement runs in several schemas, each with its own types, so none may be cached.
        return await connect(url, timeout=10, statement_cache_size=0)
    except (*DATABASE_ERRORS, ValueError) as error:
        cause = refused_option(error, url) or f"cannot connect: {error}"
        raise settings.mistake("postgres.admin_url", cause) from None


def refused_option(error: Exception, url: str) -> str | None:
    """Returns which option of the URL the server or pooler refused, in words, if it was that.

    asyncpg sends any option that it does not know as a setting, even libpq's `channel_binding`.
    """
    if isinstance(error, asyncpg.UndefinedObjectError | asyncpg.ProtocolViolationError):
        words = str(error).replace('"', " ").split()
        for option in parse_qs(urlsplit(url).query):
            if option in words:
                return f"the option {option} is not supported; take it out of the address"
    return None
