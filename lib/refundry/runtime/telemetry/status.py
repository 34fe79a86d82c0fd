"""Serves the routes by which every service reports on itself."""

import asyncio
import contextlib
from collections.abc import Callable

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import computed_field

from refundry.contracts.base import Record
from refundry.runtime.db.database import DATABASE_ERRORS, Database
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.messaging.lag import Lag
from refundry.runtime.telemetry.heartbeat import Heartbeat
from refundry.runtime.telemetry.metrics import Gauges, delivery_gauges, exposition, gauge

_PATIENCE_S = 3


class Backlog(Record):
    """The work that all replicas of a service have yet to do. Timers count once they are due."""

    lag: int
    outbox: int
    work: int
    # How many records its topics have ever held. If this moves, the system is not at rest.
    received: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def total(self) -> int:
        """One number to scale on."""
        return self.lag + self.work

    @property
    def empty(self) -> bool:
        return not (self.lag or self.outbox or self.work)


def status_routes(
    database: Database,
    lag: Lag,
    heartbeat: Heartbeat,
    obstacle: Callable[[], str | None],
    own: Gauges | None,
) -> APIRouter:
    router = APIRouter()

    @router.get("/live")
    async def live() -> dict[str, bool]:
        if stalled := heartbeat.stalled():
            raise HTTPException(503, f"stalled: {', '.join(stalled)}")
        return {"live": True}

    @router.get("/ready")
    async def ready() -> dict[str, bool]:
        if cause := obstacle():
            raise HTTPException(503, cause)
        try:
            await asyncio.wait_for(database.pool.execute("SELECT"), _PATIENCE_S)
        except DATABASE_ERRORS:
            raise HTTPException(503, "PostgreSQL did not answer") from None
        return {"ready": True}

    @router.get("/metrics")
    async def metrics() -> Response:
        """Serves the metrics that can be read, so that one server's outage hides nothing else."""
        families, up = [], {"postgres": 0, "kafka": 0}
        with contextlib.suppress(RetryLater, *DATABASE_ERRORS):
            async with asyncio.timeout(_PATIENCE_S):
                families += await delivery_gauges(database.pool)
                families += await own(database.pool) if own else []
            up["postgres"] = 1
            ends = await lag.ends()
            behind = sum(ends[p] - offset for p, offset in (await lag.behind(ends)).items())
            families.append(gauge("consumer_lag", "Records yet to be taken in.", [], [[behind]]))
            up["kafka"] = 1
        families.append(gauge("server_up", "Whether it answered.", ["server"], up.items()))
        return Response(exposition(families), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @router.get("/backlog")
    async def backlog() -> Backlog:
        try:
            ends = await lag.ends()
            behind = await lag.behind(ends)
            (counts,) = await database.pool.fetch(
                """
                SELECT (SELECT count(*) FROM outbox) AS outbox, count(*) AS work
                FROM work WHERE NOT is_timer OR attempts > 0 OR due_at <= now()
                """
            )
        except (RetryLater, *DATABASE_ERRORS):
            raise HTTPException(503, "Kafka or PostgreSQL did not answer") from None
        return Backlog(
            lag=sum(ends[partition] - offset for partition, offset in behind.items()),
            received=sum(ends.values()),
            **dict(counts),
        )

    return router
