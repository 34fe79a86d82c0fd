"""A production connector in front of its simulators, with no services between."""

import gzip
import itertools
import json
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path

import graphql
import pytest

from refundry.connectors.backends import open_backend
from refundry.contracts.documents import merged, read_toml
from refundry.ports.gateway import RefundRequest
from refundry.runtime.config.settings import Settings
from refundry.sandbox.scenarios.order_format import OrderSpec
from refundry.sandbox.scenarios.orders import shop_record
from refundry.sandbox.scenarios.times import ScenarioClock
from refundry.sandbox.stores import SandboxShop, ShopPlan

EXAMPLE = Path(__file__).parents[2] / "deploy" / "refundry.example.toml"
_keys = itertools.count()


class Bench:
    def __init__(self, store, resources):
        self.store, self._resources = store, resources
        self.shop, self.stripe, self.order_store = store.shop, store.stripe, store.order_store

    def settings(self, *services):
        values = read_toml(EXAMPLE.read_bytes(), "example")
        values["shops"]["academy"]["backend"] = self.store.backend_values()
        secrets = {k: v for name in services for k, v in self.store.secrets_of(name).items()}
        for key, secret in secrets.items():
            for part in reversed(key.split(".")):
                secret = {part: secret}
            values = merged(values, secret)
        return Settings(**values)

    async def connect(self, access="write"):
        settings = self.settings("executor" if access == "write" else "decision")
        return await open_backend(settings, "academy", access, self._resources)

    def sell(self, total="45.00", **details):
        spec = OrderSpec(**{"id": "#1001", "email": "ana@example.com", "total": total} | details)
        return self.order_store.put(
            shop_record(spec, "USD", ScenarioClock(datetime.now(UTC), "UTC"))
        )

    async def order(self, number="#1001"):
        return (await self.backend.order(number)).order

    async def refund(self, sale, amount, key=None, **booked_as):
        key = key or f"po_{next(_keys):024x}.1"
        return await self.backend.gateway.refund(
            RefundRequest(sale.record.id, sale.record.payments[0].id, amount, key, **booked_as)
        )


@pytest.fixture(scope="module")
def introspection(outside):
    """Shopify's published schema, with what each type and field requires."""
    with gzip.open(outside("specs/shopify-admin-2026-10.json.gz")) as file:
        return json.load(file)["data"]


@pytest.fixture(scope="module")
def schema(introspection):
    return graphql.build_client_schema(introspection, assume_valid=True)


@pytest.fixture
async def bench_on():
    async with AsyncExitStack() as resources:

        async def made(backend, **plan):
            store = await SandboxShop.open(
                "academy", ShopPlan(backend=backend, **plan), None, resources
            )
            bench = Bench(store, resources)
            bench.backend = await bench.connect()
            return bench

        yield made
