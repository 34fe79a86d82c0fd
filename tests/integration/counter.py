"""One shop of a running deployment, as a test uses it."""

import asyncio
import itertools
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import asyncpg
from aiokafka import AIOKafkaProducer

from refundry.contracts import topics
from refundry.contracts.decisions import CaseMoved
from refundry.sandbox.configuration import ShopPlan
from refundry.sandbox.processes import eventually
from refundry.sandbox.scenarios.format import OrderSpec
from refundry.sandbox.scenarios.orders import shop_record
from refundry.sandbox.scenarios.times import Clock

ROOMY = {"limits": {"per_day": "1000000"}}
PLANS = {"academy": ShopPlan("academy", ROOMY), "homes": ShopPlan("home-services", ROOMY)}

READ_ORDER, REFUND = r"GET /orders/[^/]+", r"POST /orders/.*/refunds"
READ_TICKET, UPDATE_TICKET = r"GET .*/audits", r"PUT /api/v2/tickets/\d+"

_numbers = itertools.count(10_001)


class Counter:
    def __init__(self, system, name):
        self.system, self.name = system, name
        self.zendesk, self.account = system.zendesk, system.zendesk.account
        store = system.stores[name]
        self.desk, self.shop = store.desk, store.shop
        self._serves = store.plan.preset == "home-services"

    def sell(self, total="45.00", **details):
        number = next(_numbers)
        usual = {"id": f"ORD-{number}", "email": f"customer{number}@example.com"}
        if self._serves:
            usual |= {"id": f"INV-{number}", "fulfilment": "delivered"}
        spec = OrderSpec.model_validate({"total": total} | usual | details)
        return self.shop.put(shop_record(spec, "USD", Clock(datetime.now(UTC), "UTC")))

    def change(self, sale, **details):
        record = sale.record
        self.sell(f"{record.total / 100:.2f}", id=record.id, email=record.email, **details)

    def ask(self, sale, text="Hello.", **fields):
        form = {"order": sale.record.id, "reason": "service_failed" if self._serves else None}
        return self.desk.submit(sale.record.email, text, form=form | fields)

    async def moves(self, ticket):
        moves = await (await self.system.topic(topics.DECISIONS)).read(CaseMoved, self.name)
        return [move for move in moves if move.ticket_id == ticket.id]

    async def standing(self, ticket):
        """The case's state and reasons, once the system has come to rest."""
        await self.system.idle()
        move = (await self.moves(ticket))[-1]
        return (move.state, *move.reasons)

    async def reaches(self, ticket, state):
        await eventually(
            f"ticket {ticket.id} to be {state}", lambda: f"refundry_{state}" in ticket.tags
        )

    async def paid_and_told_once(self, sale, ticket, amount="45.00"):
        assert await self.standing(ticket) == ("completed",)
        assert paid(sale) == [amount]
        assert (len(self.desk.replies(ticket)), ticket.status) == (1, "solved")


def paid(sale):
    return [str(amount.major) for amount in sale.paid_out]


async def reached(hold):
    await asyncio.wait_for(hold.reached.wait(), 90)


@asynccontextmanager
async def database(system, service, *, as_service=False):
    """A connection into a service's schema: as the administrator, or with the service's rights."""
    settings, role = system.settings, system.settings.role(service)
    login = {"user": role, "password": settings.secret(f"postgres.passwords.{service}")}
    connection = await asyncpg.connect(
        system.servers.admin_url,
        server_settings={"search_path": role},
        **login if as_service else {},
    )
    try:
        yield connection
    finally:
        await connection.close()


async def query(system, service, sql, *values):
    async with database(system, service) as connection:
        return await connection.fetch(sql, *values)


async def produce(system, topic, *records, key=b"key"):
    """Each record is a value, or a value and its headers."""
    async with AIOKafkaProducer(bootstrap_servers=system.servers.brokers) as producer:
        for record in records:
            value, headers = record if isinstance(record, tuple) else (record, [])
            address = topic.address(system.settings.namespace)
            await producer.send_and_wait(address, value, key, headers=headers)


def logs(system, service="*"):
    files = system.servers.workshop.folder.glob(f"{system.settings.namespace}-{service}-*.log")
    return "".join(file.read_text() for file in files)
