"""Runs one service: its consumer, relay, workers and HTTP port, until it is told to stop."""

import asyncio
import contextlib
import gc
import signal
import socket
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import uvicorn
from fastapi import APIRouter, FastAPI
from fastapi.telemetry import TelemetryConfig

from refundry.contracts.topics import TOPICS, ServiceName
from refundry.runtime import schema
from refundry.runtime.consumer import Consumer
from refundry.runtime.database import Database, Transaction
from refundry.runtime.inbox import EventHandler, Handlers, Inbox
from refundry.runtime.kafka import access
from refundry.runtime.lag import Lag
from refundry.runtime.logs import configure_logging, log
from refundry.runtime.metrics import Gauges
from refundry.runtime.outbox import Relay
from refundry.runtime.pruning import pruning_queue
from refundry.runtime.pulse import Pulse
from refundry.runtime.settings import Settings
from refundry.runtime.status import status_routes
from refundry.runtime.tracing import exporting_traces
from refundry.runtime.work import Queue, Workers

_GRACE = timedelta(seconds=15)
# FastAPI's own would export exception messages, which may quote a customer.
_NO_TELEMETRY: TelemetryConfig = {
    "tracing": False,
    "metrics": False,
    "logs": False,
    "operation_spans": False,
    "auto_configure": False,
}

T = TypeVar("T")


@dataclass(frozen=True)
class Context:
    """What the runtime lends a service. Whatever enters `resources` is closed at shutdown."""

    settings: Settings
    database: Database
    lag: Lag
    resources: AsyncExitStack


@dataclass(frozen=True)
class Service:
    handlers: Handlers
    queues: Sequence[Queue]
    routes: Sequence[APIRouter] = ()
    gauges: Gauges | None = None


def for_shop(
    shops: Mapping[str, T], handler: Callable[[Transaction, T, Any], Awaitable[None]]
) -> EventHandler:
    """Hands each event to the handler with whatever the service keeps for the event's shop."""
    return lambda transaction, shop, data: handler(transaction, shops[shop], data)


def method_of(
    shops: Mapping[str, T], method: Callable[[T, Transaction, Any], Awaitable[None]]
) -> EventHandler:
    """The same, for a handler that is a method of what is kept."""
    return lambda transaction, shop, data: method(shops[shop], transaction, data)


Builder = Callable[[Context], Awaitable[Service]]


async def serve(name: ServiceName, build: Builder, settings: Settings) -> None:
    """Kafka need not be up: accepted work waits in PostgreSQL until it is."""
    configure_logging(name, settings.log_level)
    topics = [topic.address(settings.namespace) for topic in TOPICS if name in topic.readers]
    async with AsyncExitStack() as resources:
        resources.enter_context(exporting_traces(name))
        database = await Database.open(settings, name)
        resources.callback(database.pool.terminate)
        if await schema.outstanding(database.pool, name):
            raise settings.mistake("postgres.url", "the schema is behind; run `refundry migrate`")
        kafka, pulse = access(settings, name), Pulse(settings.timing.stalled_after)
        lag = Lag(kafka, database, topics)
        resources.push_async_callback(lag.close)
        port = resources.enter_context(_listen(settings, name))
        service = await build(Context(settings, database, lag, resources))

        inbox = Inbox(name, database, settings, service.handlers)
        consumer = Consumer(settings, name, topics, inbox, lag, pulse)

        def is_ready() -> bool:
            """Intake must go on taking webhooks while Kafka is down."""
            return consumer.connected or name == "intake"

        app = FastAPI(openapi_url=None, telemetry=_NO_TELEMETRY)
        status = status_routes(database, lag, pulse, is_ready, service.gauges)
        for router in (*service.routes, status):
            app.include_router(router)
        queues = [*service.queues, await pruning_queue(database)]
        workers = Workers(settings, database, queues, pulse)
        relay = Relay(settings, database, kafka, pulse)
        _spare_the_collector()
        await _run(_WebServer(app), port, consumer, workers, relay)


async def _run(
    web: "_WebServer", port: socket.socket, consumer: Consumer, workers: Workers, relay: Relay
) -> None:
    """Shuts down in the order in which work flows, so that what was accepted is passed on."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with asyncio.TaskGroup() as tasks:
        serving = tasks.create_task(web.serve([port]))
        taking_in = [tasks.create_task(consumer.run()), tasks.create_task(workers.run())]
        supporting = [tasks.create_task(workers.keep_leases()), tasks.create_task(relay.run())]
        log.info("started", port=port.getsockname()[1])
        await stop.wait()

        web.should_exit = True
        for task in taking_in:
            task.cancel()
        await asyncio.wait([serving, *taking_in])
        await workers.finish_running(_GRACE)
        with contextlib.suppress(Exception):
            await asyncio.wait_for(relay.drain(), 2)
        for task in supporting:
            task.cancel()
    log.info("stopped")


def _spare_the_collector() -> None:
    """What start-up built lives for good, and a batch's objects go without its help."""
    gc.freeze()
    gc.set_threshold(20_000)


def _listen(settings: Settings, name: ServiceName) -> socket.socket:
    host, port = settings.listen.host, settings.listen.port(name)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise settings.mistake(f"listen.ports.{name}", error.strerror or "unusable") from None


class _WebServer(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_graceful_shutdown=5,
            )
        )

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The service as a whole answers to signals."""
        yield
