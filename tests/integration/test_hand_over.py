"""Work that is handed over in memory keeps the order that the tables would have given it."""

import asyncio
import secrets
from collections import defaultdict
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest
from aiokafka import AIOKafkaConsumer

from refundry.contracts.catalogue import decode
from refundry.contracts.notices import Delivery, DeliveryResult
from refundry.contracts.topics import DELIVERIES
from refundry.runtime.config.settings import load_settings
from refundry.runtime.db.changes import NewJob
from refundry.runtime.db.database import Database, now
from refundry.runtime.jobs.workers import Queue, Workers
from refundry.runtime.messaging.outbox import OutboxRelay
from refundry.runtime.telemetry.heartbeat import Heartbeat
from refundry.sandbox.deployment import deployment
from refundry.sandbox.processes import eventually
from tests.integration.shop_driver import PLANS

HEARTBEAT = Heartbeat(timedelta(minutes=1))


@pytest.fixture(scope="module")
async def settings(servers):
    """No service is started."""
    async with deployment(servers, PLANS, f"t{secrets.token_hex(4)}") as system:
        with pytest.MonkeyPatch.context() as patch:
            for name, secret in system.configuration.secrets_of("notifier").items():
                patch.setenv(name, secret)
            yield load_settings(system.configuration.file)


@asynccontextmanager
async def replica(settings, run):
    database = await Database.open(settings, "notifier")
    task = asyncio.create_task(run(database))
    try:
        yield database
    finally:
        task.cancel()
        await asyncio.wait([task])
        await database.pool.close()


def workers(settings, handler, most=None):
    queues = [Queue("queue", handler, most)]
    return replica(settings, lambda database: Workers(settings, database, queues, HEARTBEAT).run())


def relay(settings):
    return replica(settings, lambda db: OutboxRelay(settings, "notifier", db, HEARTBEAT).run())


async def add_job(database, key, payload=""):
    async with database.transaction() as transaction:
        transaction.enqueue("queue", key, payload, loaded="in hand")


async def is_empty(database, table):
    return not await database.pool.fetch(f"TABLE {table}")


async def test_a_job_starts_from_memory_unless_it_must_wait_behind_its_key(settings):
    started, may_end = [], asyncio.Event()

    async def handle(job):
        started.append((job.payload, job.loaded))
        await may_end.wait()

    async with workers(settings, handle) as database:
        await eventually("the first claim", lambda: takes_jobs(database))
        for key, payload in (("a", "a1"), ("a", "a2"), ("b", "b1")):
            await add_job(database, key, payload)
        await eventually("two jobs", lambda: len(started) == 2)
        may_end.set()
        await eventually("all jobs", lambda: is_empty(database, "work"))
    assert started == [("a1", "in hand"), ("b1", "in hand"), ("a2", None)]


def takes_jobs(database):
    job = NewJob("queue", "key", "", None, unless_waiting=False)
    return database.job_runner and database.job_runner.may_start([job]) == [True]


async def test_no_more_jobs_run_at_once_than_allowed_and_none_is_left(settings):
    running, most, done = set(), 0, []

    async def handle(job):
        nonlocal most
        running.add(job)
        most = max(most, len(running))
        await job.database.pool.execute("SELECT")
        running.remove(job)
        done.append(int(job.key))

    async with workers(settings, handle, most=3) as database:
        await asyncio.gather(*(add_job(database, str(number)) for number in range(60)))
        await eventually("all jobs", lambda: is_empty(database, "work"))
    assert (most, sorted(done)) == (3, list(range(60)))


async def test_two_replicas_publish_each_keys_events_in_the_order_of_their_commits(settings):
    async def publish(case, replicas):
        for sequence in range(1, 31):
            delivery = Delivery(
                case_id=f"academy:{case}",
                ticket_id=case,
                sequence=sequence,
                result=DeliveryResult.DELIVERED,
                at=now(),
            )
            async with replicas[sequence // case % 2].transaction() as transaction:
                transaction.publish("academy", delivery)

    async with relay(settings) as one, relay(settings) as other:
        for database in (one, other):
            await eventually(
                "Kafka", lambda db=database: db.event_sender and db.event_sender.has_room
            )
        await asyncio.gather(*(publish(case, (one, other)) for case in (3, 4, 7, 40)))
        await eventually("an empty outbox", lambda: is_empty(one, "outbox"))
    sequences = defaultdict(list)
    options = {"bootstrap_servers": settings.kafka.brokers, "auto_offset_reset": "earliest"}
    async with AIOKafkaConsumer(DELIVERIES.address(settings.namespace), **options) as reader:
        for _ in range(4 * 30):
            delivery = decode((await asyncio.wait_for(reader.getone(), 30)).value).data
            sequences[delivery.ticket_id].append(delivery.sequence)
    assert list(sequences.values()) == [list(range(1, 31))] * 4
