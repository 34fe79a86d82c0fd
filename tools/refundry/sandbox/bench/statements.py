"""Counts the SQL statements that the services send, from the log of the sandbox's PostgreSQL."""

import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import BinaryIO

import asyncpg

from refundry.sandbox.servers.startup import Servers

# BEGIN and COMMIT count too. A call of a function is one statement, whatever it runs.
_STATEMENT = re.compile(rb" LOG:  (?:statement|execute [^:]*): ")


class StatementCounter:
    """Counts the statements in a log that is still being written."""

    def __init__(self, log: BinaryIO) -> None:
        self._log, self._counted_at = log, time.monotonic()

    def since_last_count(self) -> tuple[int, float]:
        """Returns how many statements were logged since the last count, and in how many seconds."""
        began, self._counted_at = self._counted_at, time.monotonic()
        return len(_STATEMENT.findall(self._log.read())), self._counted_at - began


@asynccontextmanager
async def logged_statements(servers: Servers) -> AsyncIterator[StatementCounter]:
    """Has the server log every statement, without its values, for as long as this is open."""
    assert servers.postgres
    assert servers.postgres.child
    admin = await asyncpg.connect(servers.admin_url)
    try:
        await admin.execute("ALTER SYSTEM SET log_statement = 'all'")
        await admin.execute("ALTER SYSTEM SET log_parameter_max_length = 0")
        await admin.execute("SELECT pg_reload_conf()")
        with servers.postgres.child.log.open("rb") as log:
            log.seek(0, 2)
            yield StatementCounter(log)
    finally:
        await admin.execute("ALTER SYSTEM RESET log_statement")
        await admin.execute("SELECT pg_reload_conf()")
        await admin.close()
