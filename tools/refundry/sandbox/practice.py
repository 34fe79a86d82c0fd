"""`refundry sandbox`: all that surrounds Refundry, on which to practise setting it up."""

import asyncio
import secrets
import shlex
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from refundry.admin.zendesk import blueprint
from refundry.contracts.documents import BadInput
from refundry.runtime.jobs.retry import signalled
from refundry.sandbox.front_desk import shelf
from refundry.sandbox.front_desk.server import FrontDesk
from refundry.sandbox.processes import LOOPBACK
from refundry.sandbox.servers.pair import Servers, servers
from refundry.sandbox.simulators.books import Books
from refundry.sandbox.simulators.shop import SimulatedShop
from refundry.sandbox.simulators.zendesk.api import SimulatedZendesk
from refundry.sandbox.simulators.zendesk.help_desk import HelpDesk
from refundry.sandbox.stores import Store

# These never change, so that a Compose file can hold them. They open nothing but the simulators.
CLIENT_SECRET = "sandbox-zendesk-secret"  # noqa: S105
READ_TOKEN, WRITE_TOKEN = "sandbox-read-token", "sandbox-write-token"

_AUTOMATIONS_EVERY = timedelta(seconds=10)


@dataclass(frozen=True)
class Surroundings:
    zendesk: SimulatedZendesk
    shop: SimulatedShop
    desk: HelpDesk


@asynccontextmanager
async def surroundings(
    host: str = LOOPBACK, zendesk_port: int = 0, shop_port: int = 0
) -> AsyncIterator[Surroundings]:
    """A Zendesk with one brand and nothing set up, its help desk's pages, and a stocked shop."""
    zendesk, books = SimulatedZendesk(), Books()
    shop, desk = SimulatedShop(books), HelpDesk(zendesk, shelf.SHOP)
    zendesk.client_secret = CLIENT_SECRET
    shop.read_token, shop.write_token = READ_TOKEN, WRITE_TOKEN
    desk.brand_id = zendesk.admin.save("brand", {"name": "Homewares"})["id"]
    zendesk.admin.on_change = lambda: _use_what_setup_made(zendesk, desk)
    store = Store(shelf.SHOP, shelf.plan("http"), desk, books, shop, None)
    FrontDesk(zendesk, {store.name: store}, None).add_to(zendesk.app)
    async with AsyncExitStack() as resources:
        resources.push_async_callback(zendesk.webhooks.close)
        for simulator, port in ((zendesk, zendesk_port), (shop, shop_port)):
            simulator.host, simulator.port = host, port
            try:
                await resources.enter_async_context(simulator)
            except (OSError, UnicodeError) as error:
                raise BadInput(f"cannot listen on {host}:{port}: {error}") from None
        yield Surroundings(zendesk, shop, desk)


def _use_what_setup_made(zendesk: SimulatedZendesk, desk: HelpDesk) -> None:
    """The pages fill in the newest form, as a customer would find it in the help centre."""
    admin, account = zendesk.admin, zendesk.account
    found = {key: admin.named(field.kind, field.name) for key, field in blueprint.FIELDS.items()}
    ids = {key: field["id"] for key, field in found.items() if field}
    account.fields = account.fields.model_copy(update=ids)
    for form in admin.objects["ticket_form"].values():
        desk.form_id = form["id"]
    for group in admin.objects["group"].values():
        if group["name"].startswith("Refundry review"):
            desk.review_group = group["id"]


async def practise(
    say: Callable[[str], None],
    progress: Callable[[str], None],
    *,
    host: str,
    zendesk_port: int,
    shop_port: int,
    simulators_only: bool,
    brokers: str | None,
    admin_url: str | None,
) -> None:
    loop, told_to_stop = asyncio.get_running_loop(), asyncio.Event()
    async with AsyncExitStack() as resources:
        around = await resources.enter_async_context(surroundings(host, zendesk_port, shop_port))
        pair = None
        if not simulators_only:
            pair = await resources.enter_async_context(servers(progress, brokers, admin_url))
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, told_to_stop.set)
            resources.callback(loop.remove_signal_handler, number)
        say(_welcome(around, pair))
        while not await signalled(told_to_stop, _AUTOMATIONS_EVERY):
            around.zendesk.admin.run_automations(datetime.now(UTC))
            # Only tests read these, and they would grow for as long as this runs.
            around.zendesk.calls.clear()
            around.shop.calls.clear()


def _welcome(around: Surroundings, pair: Servers | None) -> str:
    zendesk, desk = around.zendesk, around.desk
    lines = [
        f"Zendesk  {zendesk.url}  Any client id, with the secret {CLIENT_SECRET}",
        f"Shop     {around.shop.url}  Tokens {READ_TOKEN} and {WRITE_TOKEN}",
        f"Agents   {desk.approver.email} and {desk.owner.email}",
    ]
    if pair:
        lines += ["", "In another terminal:", "", *(f"  {c}" for c in _commands(around, pair))]
    lines += [
        "",
        f"Once Refundry runs, open {zendesk.url} and send a request.",
        "The sandbox forgets everything when you press Ctrl-C.",
    ]
    return "\n".join(lines)


def _commands(around: Surroundings, pair: Servers) -> list[str]:
    database = urlsplit(pair.admin_url)
    options = {
        "preset": "retail",
        "shop": shelf.SHOP,
        "kafka": pair.brokers,
        "replication": "1",
        "postgres": database._replace(netloc=database.netloc.split("@")[-1]).geturl(),
        "zendesk": around.zendesk.url,
        "shop-url": around.shop.url,
        "intake-url": f"http://{LOOPBACK}:8080",
    }
    if not (pair.kafka and pair.postgres):
        # On servers that are not ours alone, a name of our own keeps us out of anyone's data.
        options["namespace"] = f"sandbox_{secrets.token_hex(4)}"
    given = {
        "postgres.admin_url": pair.admin_url,
        "zendesk.intake.client_secret": CLIENT_SECRET,
        "zendesk.notifier.client_secret": CLIENT_SECRET,
        f"shops.{shelf.SHOP}.backend.read_token": READ_TOKEN,
        f"shops.{shelf.SHOP}.backend.write_token": WRITE_TOKEN,
    }
    desk, words = around.desk, (w for name, v in options.items() for w in (f"--{name}", v))
    return [
        f"refundry init trial {shlex.join(words)} && cd trial",
        *(f"echo {shlex.quote(value)} > secrets/{key}" for key, value in given.items()),
        "refundry migrate",
        f"refundry zendesk setup --approver {desk.approver.email} --owner {desk.owner.email}",
        "refundry doctor",
        "refundry run all",
    ]
