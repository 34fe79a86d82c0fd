"""Keeps working tables on disk, so that memory stays flat however long the history is."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager


@contextmanager
def temporary_database(schema: str) -> Iterator[sqlite3.Connection]:
    """Opens a SQLite database with these tables, and deletes it afterwards."""
    # With no name, SQLite makes a temporary file that nothing outlives.
    with closing(sqlite3.connect("")) as tables:
        tables.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -100000; {schema}")
        yield tables
