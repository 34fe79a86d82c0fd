"""Runs the console in the caller's event loop."""

import asyncio
import hashlib
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass

import uvicorn

from refundry.audit.console.following import Follower
from refundry.audit.console.pages import Source, console_app
from refundry.audit.console.sign_in import Door
from refundry.audit.records import Progress, Records, quietly
from refundry.audit.reports.archive import open_archive
from refundry.audit.settings import AuditSettings
from refundry.audit.topics import open_feed
from refundry.contracts.documents import BadInput

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Console:
    url: str
    # Made for this run, if the settings name no reader.
    token: str | None
    tasks: tuple[asyncio.Task[None], ...]

    async def run_until_it_fails(self) -> None:
        for task in (await asyncio.wait(self.tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
            task.result()


@asynccontextmanager
async def serving(
    settings: AuditSettings,
    port: int,
    *,
    host: str = LOOPBACK,
    records: Records | None = None,
    progress: Progress = quietly,
) -> AsyncIterator[Console]:
    """Shows the records, or else follows Kafka. Port 0 is any that is free.

    No page is answered until all that there was has been read: part of it would mislead.
    """
    readers = {name: reader.token_sha256 for name, reader in settings.audit.readers.items()}
    token = None if readers else secrets.token_urlsafe(24)
    if token:
        readers = {"guest": hashlib.sha256(token.encode()).hexdigest()}
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        kept = settings.audit.archive if records is None else None
        archive = stack.enter_context(open_archive(kept and settings.file.parent / kept))
        follower, tasks = None, []
        if records:
            for _ in archive.read_by_batch(records):
                await asyncio.sleep(0)
        else:
            feed = await stack.enter_async_context(open_feed(settings, archive.positions()))
            follower = Follower(archive, feed)
            await follower.catch_up(progress)
            tasks.append(asyncio.create_task(follower.follow()))
        source = Source(archive, records.name if records else "the topics", follower)
        server = _Server(
            uvicorn.Config(
                console_app(source, settings, Door(readers)),
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_graceful_shutdown=2,
            )
        )
        answering = asyncio.create_task(server.serve([listener]))
        address = f"[{host}]" if ":" in host else host
        try:
            url = f"http://{address}:{listener.getsockname()[1]}"
            yield Console(url, token, (answering, *tasks))
        finally:
            server.should_exit = True
            for task in tasks:
                task.cancel()
            await asyncio.wait([answering, *tasks])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise BadInput(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    # Or each page's body would wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The caller answers to signals."""
        yield
