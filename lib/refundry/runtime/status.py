"""What every service says about itself over HTTP."""

from fastapi import APIRouter, HTTPException

from refundry.contracts.base import Record
from refundry.runtime.consumer import Consumer
from refundry.runtime.database import DATABASE_ERRORS, Database
from refundry.runtime.lag import Lag
from refundry.runtime.waiting import RetryLater


class Backlog(Record):
    """What all replicas of a service have yet to do. Timers count once they are due."""

    lag: int
    outbox: int
    work: int
    # How many records its topics have ever held. If this moves, the system is not at rest.
    received: int

    @property
    def empty(self) -> bool:
        return not (self.lag or self.outbox or self.work)


def status_routes(database: Database, lag: Lag, consumer: Consumer) -> APIRouter:
    router = APIRouter()

    @router.get("/ready")
    async def ready() -> dict[str, bool]:
        if not consumer.connected:
            raise HTTPException(503, "not connected to Kafka")
        return {"ready": True}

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
