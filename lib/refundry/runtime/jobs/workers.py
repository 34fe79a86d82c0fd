"""Runs the leased work queue: in order for each key, at once across keys, with retries."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from dataclasses import dataclass
from datetime import timedelta

from refundry.runtime.config.settings import Settings
from refundry.runtime.db.changes import Changes, Committed, LeaseLost, NewJob
from refundry.runtime.db.database import DATABASE_ERRORS, Database, now
from refundry.runtime.jobs.job import Job
from refundry.runtime.jobs.retry import RetryLater, back_off
from refundry.runtime.jobs.waiting import signalled
from refundry.runtime.telemetry.heartbeat import Heartbeat
from refundry.runtime.telemetry.logs import log
from refundry.runtime.telemetry.metrics import JOBS
from refundry.runtime.telemetry.tracing import span

__all__ = ["Job", "JobHandler", "LeaseLost", "Queue", "Workers"]

# Under a backlog, slots are filled several at a time, and not with one statement each.
_BETWEEN_CLAIMS_S = 0.02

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
_PUT_BACK = "UPDATE work SET leased = false, due_at = now() + $3 WHERE id = $1 AND attempts = $2"


JobHandler = Callable[[Job], Awaitable[None]]


@dataclass(frozen=True)
class Queue:
    """A kind of job. One is done when its handler returns, and is tried again when it raises."""

    name: str
    handler: JobHandler
    # For a queue that gains nothing from as many jobs at once as the settings allow.
    most_at_once: int | None = None


class _Slots:
    """Bounds how many of one queue's jobs this replica runs at once."""

    def __init__(self, most: int) -> None:
        self.free = most
        # A commit and a claim can both count on the same free slot. One of the jobs then waits.
        self.running = asyncio.Semaphore(most)
        # Jobs may be waiting in the table, and new ones must not pass them.
        self.has_backlog = True


class Workers:
    """Runs a service's jobs: those that its commits hand over, and those that fall due."""

    def __init__(
        self, settings: Settings, database: Database, queues: Sequence[Queue], heartbeat: Heartbeat
    ) -> None:
        self._timing, self._database, self._heartbeat = settings.timing, database, heartbeat
        most = settings.concurrency
        self._slots = {q.name: _Slots(min(q.most_at_once or most, most)) for q in queues}
        self._handlers = {queue.name: queue.handler for queue in queues}
        for queue in queues:
            # A counter that first appears at 1 shows no increase.
            JOBS.labels(queue.name, "failed")
        self._running: dict[Job, asyncio.Task[None]] = {}
        self._claim_wanted = asyncio.Event()

    async def run(self) -> None:
        """Claims jobs from the table whenever some may be there, and at each sweep."""
        self._database.job_runner = self
        try:
            while True:
                self._claim_wanted.clear()
                self._heartbeat.beat("workers")
                try:
                    await self._claim()
                except DATABASE_ERRORS as error:
                    log.warning("work_delayed", exc_info=error)
                if any(slots.has_backlog for slots in self._slots.values()):
                    await asyncio.sleep(_BETWEEN_CLAIMS_S)
                await signalled(self._claim_wanted, self._timing.sweep)
        finally:
            self._database.job_runner = None

    @property
    def running(self) -> int:
        return len(self._running)

    def may_start(self, jobs: Sequence[NewJob]) -> list[bool]:
        """Says for each job that is about to be added whether it could be started at once."""
        answers, taken, keys = [], Counter[str](), set()
        for job in jobs:
            slots = self._slots.get(job.queue)
            taken[job.queue] += 1
            has_room = slots and not slots.has_backlog and taken[job.queue] <= slots.free
            answers.append(bool(has_room) and job[:2] not in keys)
            keys.add(job[:2])
        return answers

    def take(self, changes: Changes, committed: Committed) -> None:
        """Starts the jobs that a commit has leased to this replica."""
        for new, job_id in zip(changes.jobs, committed.job_ids, strict=True):
            if job_id is not None:
                queue, key, payload, trace, _, loaded = new
                self._start(
                    Job(self._database, job_id, queue, key, payload, 1, timedelta(), trace, loaded)
                )
        is_timer_due = any(timer.at and timer.at <= now() for timer in changes.timers)
        if committed.more_jobs or None in committed.job_ids or is_timer_due:
            self._claim_wanted.set()

    async def keep_leases(self) -> None:
        """Renews the leases of the jobs in hand, for as long as it runs."""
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

    async def _claim(self) -> None:
        room = {name: max(slots.free, 0) for name, slots in self._slots.items()}
        lease = self._timing.lease
        rows = await self._database.pool.fetch(_CLAIM, list(room), list(room.values()), lease)
        for row in rows:
            self._start(Job(self._database, *row))
        claimed = Counter(row["queue"] for row in rows)
        for name, slots in self._slots.items():
            slots.has_backlog = claimed[name] == room[name]
            if slots.has_backlog and slots.free > 0:
                self._claim_wanted.set()

    def _start(self, job: Job) -> None:
        self._slots[job.queue].free -= 1
        # In a context of its own, or it would go on in the trace of whatever added it.
        self._running[job] = asyncio.create_task(self._work(job), context=Context())

    async def _work(self, job: Job) -> None:
        slots = self._slots[job.queue]
        try:
            async with slots.running:
                await self._attempt(job)
        except LeaseLost:
            log.warning("lease_lost", queue=job.queue, key=job.key, attempt=job.attempts)
        except DATABASE_ERRORS as error:
            log.warning("job_left_to_its_lease", queue=job.queue, key=job.key, exc_info=error)
        finally:
            del self._running[job]
            slots.free += 1
            if slots.has_backlog:
                self._claim_wanted.set()

    async def _attempt(self, job: Job) -> None:
        try:
            with span(job.queue.partition(":")[0], job.traceparent, queue=job.queue, key=job.key):
                await self._handlers[job.queue](job)
        except LeaseLost:
            raise
        except Exception as error:
            await self._put_back(job, error)
            return
        JOBS.labels(job.queue, "done").inc()
        if not job.finished:
            async with job.transaction():
                job.finish()

    async def _put_back(self, job: Job, error: Exception) -> None:
        about = log.bind(queue=job.queue, key=job.key, attempt=job.attempts)
        delay = back_off(job.attempts, self._timing.longest_back_off)
        if isinstance(error, RetryLater):
            delay = max(delay, error.after or delay)
            JOBS.labels(job.queue, "postponed").inc()
            about.warning("job_postponed", cause=error.cause, delay_s=delay.total_seconds())
        else:
            JOBS.labels(job.queue, "failed").inc()
            about.error("job_failed", exc_info=error)
        await self._database.pool.execute(_PUT_BACK, job.id, job.attempts, delay)
        loop = asyncio.get_running_loop()
        loop.call_later(delay.total_seconds() + 0.005, self._claim_wanted.set)
