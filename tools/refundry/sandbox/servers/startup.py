"""Provides Kafka and PostgreSQL for a deployment: those that were given, or new local ones."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from refundry.sandbox.processes import ProcessGroup
from refundry.sandbox.servers.kafka import LocalCluster, LocalKafka
from refundry.sandbox.servers.postgres import LocalPostgres
from refundry.sandbox.servers.programs import Progress


@dataclass(frozen=True)
class Servers:
    """The addresses of Kafka and PostgreSQL, and their processes if they are local."""

    process_group: ProcessGroup
    brokers: str
    admin_url: str
    kafka: LocalKafka | None
    postgres: LocalPostgres | None
    # Every local Kafka node. `kafka` is the first of them.
    nodes: tuple[LocalKafka, ...] = ()
    # Where the services reach PostgreSQL, if not where the administrator does.
    pooler_url: str | None = None

    @property
    def replication(self) -> int:
        return len(self.nodes) or 1


@asynccontextmanager
async def start_servers(
    progress: Progress,
    brokers: str | None = None,
    admin_url: str | None = None,
    *,
    nodes: int = 1,
    compression: str = "producer",
) -> AsyncIterator[Servers]:
    """Starts a local server for each address that is not given, and stops it on exit."""

    async def bring_up(server: LocalCluster | LocalPostgres, name: str) -> None:
        await server.create(progress)
        progress(f"Starting {name}")
        await server.start()

    async with ProcessGroup() as process_group:
        kafka = None if brokers else LocalCluster(process_group, nodes, compression)
        postgres = None if admin_url else LocalPostgres(process_group)
        local = {"Apache Kafka": kafka, "PostgreSQL": postgres}
        starting = [asyncio.create_task(bring_up(s, name)) for name, s in local.items() if s]
        try:
            await asyncio.gather(*starting)
            yield Servers(
                process_group,
                kafka.brokers if kafka else str(brokers),
                postgres.admin_url if postgres else str(admin_url),
                kafka.nodes[0] if kafka else None,
                postgres,
                kafka.nodes if kafka else (),
            )
        finally:
            for task in starting:
                task.cancel()
            if postgres:
                await postgres.stop()
