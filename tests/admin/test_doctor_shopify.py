"""The doctor's checks of a Shopify store."""

import pytest

from refundry.admin.doctor.shops import check_shop
from refundry.admin.unfinished import UnfinishedSettings
from refundry.sandbox.scenarios.order_format import OrderSpec
from refundry.sandbox.scenarios.orders import shop_record
from refundry.sandbox.scenarios.times import ScenarioClock
from refundry.sandbox.simulators.base import answer
from refundry.sandbox.simulators.order_store import OrderStore
from refundry.sandbox.simulators.shopify.api import SimulatedShopify, error
from tests.admin.new_deployment import new_deployment
from tests.builders import NOW
from tests.connectors.shopify import GRAPHQL, SHIRTS, on_operation

DISPUTES = "shopify_payments_dispute"
EVERY_SCOPE = [
    *("read_products", "read_customers", "read_all_orders", "read_shopify_payments_accounts"),
    *("write_orders", "write_returns", "write_order_edits", "write_draft_orders"),
    *(
        "write_store_credit_account_transactions",
        f"read_{DISPUTES}s",
        f"write_{DISPUTES}_evidences",
    ),
]


@pytest.fixture
async def shopify():
    async with SimulatedShopify(OrderStore()) as simulator:
        simulator.store.scopes = list(EVERY_SCOPE)
        spec = OrderSpec(id="#1001", email="ana@example.com", total="60", lines=[SHIRTS])
        simulator.store.order_store.put(shop_record(spec, "USD", ScenarioClock(NOW, "UTC")))
        yield simulator


@pytest.fixture
async def faults(shopify, tmp_path):
    async with new_deployment(tmp_path, "--backend", "shopify", "--shop-url", shopify.url) as ana:
        for app, secret in shopify.secrets.items():
            ana.edit(f'{app}.client_id = ""', f'{app}.client_id = "{app}"')
            ana.keep(f"shops.homewares.backend.{app}.client_secret", secret)
        settings = UnfinishedSettings.load(ana.file)

    async def found(**how):
        return {
            one.check.replace(" homewares", ""): f"{one.status}: {one.detail} -> {one.mend}"
            for one in await check_shop(settings, "homewares", **how)
            if one.status != "ok"
        }

    return found


def mutations(shopify):
    bodies = (call.body for call in shopify.calls_to(GRAPHQL))
    return [body["operationName"] for body in bodies if body["query"].startswith("mutation")]


async def test_each_app_must_hold_the_scopes_that_the_policy_needs(shopify, faults):
    shopify.store.scopes = ["write_orders", "read_products", "write_returns", "write_draft_orders"]
    assert "lacks read_customers ->" in (await faults())["shop read"]
    shopify.store.scopes.append("read_customers")
    found = await faults()
    assert found["shop read"].startswith("warn: without read_all_orders")
    assert "left out of the customer's limit and of reconciliation; disputes" in found["shop read"]
    assert (
        "lacks write_order_edits, write_store_credit_account_transactions ->" in found["shop write"]
    )


async def test_a_protected_field_that_is_refused_fails_in_shopifys_words(shopify, faults):
    for field, apps in (("email", {"read", "write"}), ("phone", {"write"})):
        shopify.denied = {field}
        found = await faults()
        assert set(found) == {f"order {app}" for app in apps}
        said, remedy = found["order write"].split(" -> ")
        assert said.startswith("fail: ")
        assert said.endswith(f"This app is not approved to use the {field} field.")
        assert "protected customer data" in remedy


async def test_an_order_that_the_search_does_not_find_fails_and_none_at_all_warns(shopify, faults):
    on_operation(shopify, "FindOrder", answer(200, {"data": {"orders": {"nodes": []}}}))
    (said,) = (await faults()).values()
    assert said.startswith("fail: Shopify's search does not find order #1001")
    shopify.store.order_store.orders.clear()
    assert (await faults())["order read"].startswith("warn: the store shows no order")


async def test_writing_is_tried_only_when_asked_for_and_changes_nothing(shopify, faults):
    assert (await faults(), mutations(shopify)) == ({}, [])
    assert await faults(write=True) == {}
    assert sorted(mutations(shopify)) == ["BeginEdit", "CloseReturn", "Refund", "SendReplacement"]
    (sale,) = shopify.store.order_store.orders.values()
    assert (sale.made, sale.done) == ([], [])
    shopify.denied.add("refundCreate")
    assert (
        "Access denied for refundCreate field. -> Grant"
        in (await faults(write=True))["shop can write"]
    )
    on_operation(shopify, "SendReplacement", answer(200, error("INTERNAL_SERVER_ERROR")))
    assert (await faults(write=True))["shop can write"].startswith(
        "warn: write_draft_orders is not"
    )
