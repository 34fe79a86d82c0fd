"""The leased work queue: ordered for each key, concurrent across keys, retried with back-off."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import DATABASE_ERRORS, Database
from refundry.runtime.jobs.job import GroupCommit, Job, LeaseLost
from refundry.runtime.jobs.retry import RetryLater, back_off, signalled
from refundry.runtime.telemetry.heartbeat import Heartbeat
from refundry.runtime.telemetry.logs import log
from refundry.runtime.telemetry.metrics import JOBS
from refundry.runtime.telemetry.tracing import span

__all__ = ["Job", "JobHandler", "LeaseLost", "Queue", "Workers"]

# Each queue has its own room, so a slow shop or a slow model holds up no other queue.
_CLAIM = """
    UPDATE work SET leased = true, due_at = now() + $3, attempts = attempts + 1
    WHERE id = ANY (ARRAY(
        SELECT due.id FROM unnest($1::text[], $2::int[]) AS queues (name, room), LATERAL (
            SELECT id FROM work this
            WHERE queue = queues.name AND due_at <= now() AND NOT EXISTS (
                SELECT FROM work earlier
                WHERE (earlier.queue, earlier.key) = (this.queue, this.key) AND earlier.id < this.id
                OFFSET 0
            )
            ORDER BY due_at LIMIT queues.room FOR UPDATE SKIP LOCKED
        ) AS due
    ))
    RETURNING id, queue, key, payload, attempts, now() - created_at AS age, traceparent
"""
_RENEW = """
    UPDATE work SET due_at = now() + $3 WHERE id = ANY (ARRAY(
        SELECT id FROM work
        WHERE leased AND (id, attempts) IN (SELECT * FROM unnest($1::bigint[], $2::int[]))
        FOR UPDATE SKIP LOCKED
    ))
"""
_FINISH = "DELETE FROM work WHERE id = $1 AND attempts = $2 RETURNING id"
_PUT_BACK = "UPDATE work SET leased = false, due_at = now() + $3 WHERE id = $1 AND attempts = $2"


JobHandler = Callable[[Job], Awaitable[None]]


@dataclass(frozen=True)
class Queue:
    """A job is done when its handler returns, and is tried again when it raises."""

    name: str
    handler: JobHandler
    # For a queue that gains nothing from as many jobs at once as the settings allow.
    most_at_once: int | None = None
    # Once jobs come several at a time, they are started this far apart. A wave shares its round
    # trips in every service that it passes, where a steady trickle would pay for each alone.
    wave: timedelta = timedelta()


class Workers:
    def __init__(
        self, settings: Settings, database: Database, queues: Sequence[Queue], heartbeat: Heartbeat
    ) -> None:
        self._heartbeat = heartbeat
        self._timing = settings.timing
        most = settings.concurrency
        self._most = {queue.name: min(queue.most_at_once or most, most) for queue in queues}
        self._groups = {queue.name: GroupCommit(database) for queue in queues}
        self._database = database
        self._queues = {queue.name: queue for queue in queues}
        for queue in queues:
            # A counter that first appears at 1 shows no increase.
            JOBS.labels(queue.name, "failed")
        self._running: dict[Job, asyncio.Task[None]] = {}

    async def run(self) -> None:
        waiting = self._database.work_waiting
        while True:
            waiting.clear()
            self._heartbeat.beat("workers")
            try:
                await asyncio.sleep((await self._claim()).total_seconds())
            except DATABASE_ERRORS as error:
                log.warning("work_delayed", exc_info=error)
            await signalled(waiting, self._timing.sweep)

    async def keep_leases(self) -> None:
        while True:
            await asyncio.sleep(self._timing.lease.total_seconds() / 3)
            if jobs := list(self._running):
                ids, attempts = [job.id for job in jobs], [job.attempts for job in jobs]
                try:
                    await self._database.pool.execute(_RENEW, ids, attempts, self._timing.lease)
                except DATABASE_ERRORS as error:
                    log.warning("leases_not_renewed", exc_info=error)

    async def finish_running(self, grace: timedelta) -> None:
        """Lets the jobs in hand end. Any that do not fall due again when their leases run out."""
        if tasks := list(self._running.values()):
            _, late = await asyncio.wait(tasks, timeout=grace.total_seconds())
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    async def _claim(self) -> timedelta:
        """Starts what is due, and returns how long to let more gather."""
        room = {name: most - len(self._groups[name].jobs) for name, most in self._most.items()}
        lease = self._timing.lease
        rows = await self._database.pool.fetch(_CLAIM, list(room), list(room.values()), lease)
        for row in rows:
            group = self._groups[row["queue"]]
            job = Job(self._database, lease, **dict(row), group=group)
            group.jobs.add(job)
            self._running[job] = asyncio.create_task(self._work(job))
        claimed = Counter(row["queue"] for row in rows)
        busy = (name for name, count in claimed.items() if 1 < count < room[name])
        return max((self._queues[name].wave for name in busy), default=timedelta())

    async def _work(self, job: Job) -> None:
        try:
            await self._attempt(job)
        except DATABASE_ERRORS as error:
            log.warning("job_left_to_its_lease", queue=job.queue, key=job.key, exc_info=error)
        finally:
            del self._running[job]
            self._groups[job.queue].jobs.remove(job)
            self._database.work_waiting.set()

    async def _attempt(self, job: Job) -> None:
        about = log.bind(queue=job.queue, key=job.key, attempt=job.attempts)
        delay = back_off(job.attempts, self._timing.longest_back_off)
        try:
            with span(job.queue.partition(":")[0], job.traceparent, queue=job.queue, key=job.key):
                await self._queues[job.queue].handler(job)
        except LeaseLost:
            about.warning("lease_lost")
            return
        except RetryLater as retry:
            delay = max(delay, retry.after or delay)
            JOBS.labels(job.queue, "postponed").inc()
            about.warning("job_postponed", cause=retry.cause, delay_s=delay.total_seconds())
        except Exception as error:
            JOBS.labels(job.queue, "failed").inc()
            about.error("job_failed", exc_info=error)
        else:
            JOBS.labels(job.queue, "done").inc()
            if not job.finished:
                await self._database.pool.execute(_FINISH, job.id, job.attempts)
            return
        await self._database.pool.execute(_PUT_BACK, job.id, job.attempts, delay)
        wake = self._database.work_waiting.set
        asyncio.get_running_loop().call_later(delay.total_seconds() + 0.005, wake)
