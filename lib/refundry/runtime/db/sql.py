"""Names the types of the things that a query is sent to."""

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import asyncpg

if TYPE_CHECKING:
    from asyncpg.pool import PoolConnectionProxy

Connection: TypeAlias = "asyncpg.Connection[asyncpg.Record] | PoolConnectionProxy[asyncpg.Record]"
Pool: TypeAlias = "asyncpg.Pool[asyncpg.Record]"


class Sql(Protocol):
    """A pool, a connection, or a transaction's `sql`."""

    async def execute(self, query: str, /, *values: object) -> str: ...
    async def fetch(self, query: str, /, *values: object) -> list[asyncpg.Record]: ...
    async def fetchrow(self, query: str, /, *values: object) -> asyncpg.Record | None: ...
    async def fetchval(self, query: str, /, *values: object) -> Any: ...
