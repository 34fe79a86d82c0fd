"""Applies numbered SQL files, once each and in order, and finds those that a schema lacks."""

import hashlib
from dataclasses import dataclass
from importlib import resources

import asyncpg

from refundry.contracts.documents import BadInput
from refundry.runtime.db.database import Connection, Sql


@dataclass(frozen=True)
class Migration:
    """One SQL file. It must never change once it has been applied."""

    name: str
    sql: str

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.sql.encode()).hexdigest()


def migrations_of(service: str) -> list[Migration]:
    """Returns the runtime's migrations, which every schema has, and then the service's own."""
    found = []
    for package in ("runtime", service):
        folder = resources.files(f"refundry.{package}") / "migrations"
        files = sorted(folder.iterdir(), key=lambda file: file.name) if folder.is_dir() else []
        found += [
            Migration(f"{package}/{file.name}", file.read_text("utf-8"))
            for file in files
            if file.name.endswith(".sql")
        ]
    return found


async def outstanding(sql: Sql, service: str) -> list[Migration]:
    try:
        rows = await sql.fetch("SELECT name, checksum FROM migrations")
    except asyncpg.UndefinedTableError:
        rows = []
    applied = {row["name"]: row["checksum"] for row in rows}
    known = migrations_of(service)
    for migration in known:
        if applied.get(migration.name, migration.checksum) != migration.checksum:
            raise BadInput(f"migration {migration.name} differs from the one that was applied")
    return [migration for migration in known if migration.name not in applied]


async def apply(connection: Connection, service: str) -> list[str]:
    """Brings the schema on the search path up to date, inside the caller's transaction."""
    await connection.execute(
        """
        CREATE TABLE IF NOT EXISTS migrations (
            name text PRIMARY KEY, checksum text NOT NULL, applied_at timestamptz DEFAULT now()
        )
        """
    )
    due = await outstanding(connection, service)
    for migration in due:
        await connection.execute(migration.sql)
        await connection.execute(
            "INSERT INTO migrations (name, checksum) VALUES ($1, $2)",
            migration.name,
            migration.checksum,
        )
    return [migration.name for migration in due]
