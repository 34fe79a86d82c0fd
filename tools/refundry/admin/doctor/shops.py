"""Checks a shop and its gateway, with each of the two credentials."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from refundry.admin.doctor import shopify
from refundry.admin.doctor.findings import CheckFailed, Finding, run_check
from refundry.admin.unfinished import require_filled_in
from refundry.admin.zendesk.builder import policy_of
from refundry.connectors.backends import open_backend
from refundry.connectors.http_shop.api import ShopApi, order_path
from refundry.connectors.http_shop.commerce import HttpCommerce
from refundry.connectors.http_shop.gateway import HttpGateway
from refundry.connectors.shopify.api import ShopifyApi
from refundry.connectors.stripe.api import StripeApi
from refundry.contracts.base import Record
from refundry.contracts.codes import Action, Mode
from refundry.contracts.reconciliation import Period
from refundry.ports.backend import Backend
from refundry.ports.errors import Unavailable
from refundry.runtime.config.backend_settings import Access, StripeBackend
from refundry.runtime.config.settings import Settings

_ACCESSES: tuple[Access, ...] = ("read", "write")
_NO_SUCH_ORDER = "REFUNDRY-DOCTOR-0"


async def check_shop(settings: Settings, name: str, *, write: bool = False) -> list[Finding]:
    key, kind = f"shops.{name}.backend", settings.shops[name].backend.kind
    mend = f"Check {key} and its secrets against docs/backends.md."
    kinds: dict[str, dict[str, shopify.Probe]] = {
        "http": {"shop": _orders, "gateway": _refunds},
        "stripe": {"shop": _orders, "gateway": _stripe},
        "shopify": {
            "shop": shopify.on_store(_shopify),
            "order": shopify.on_store(shopify.check_order),
        },
    }
    checks = {
        f"{part} {name} {access}": (probe, access)
        for part, probe in kinds[kind].items()
        for access in _ACCESSES
        # On the shop contract, only the executor ever lists refunds.
        if (kind, part, access) != ("http", "gateway", "read")
    }
    if write and kind == "shopify":
        checks[f"shop {name} can write"] = shopify.on_store(shopify.check_writing), "write"

    async def probing(probe: shopify.Probe, access: Access) -> str:
        require_filled_in(settings, f"{key}.url", settings.shops[name].backend.url)
        async with AsyncExitStack() as resources:
            return await probe(settings, name, access, resources)

    return await asyncio.gather(*(run_check(c, probing(*how), mend) for c, how in checks.items()))


async def _orders(settings: Settings, name: str, access: Access, resources: AsyncExitStack) -> str:
    shop, key = await ShopApi.open(settings, name, access, resources), f"shops.{name}.backend"
    try:
        await Backend(HttpCommerce(shop), HttpGateway(shop)).order(_NO_SUCH_ORDER)
    except Unavailable as error:
        raise CheckFailed(
            error.cause,
            f"Check {key}.url and {access}_token. An order that does not exist must be answered "
            'with 404 {"error": "order_not_found"}.',
        ) from None
    if access == "read" and Action.EXCHANGE in shop.terms.actions:
        answer = await shop.get(f"{order_path(_NO_SUCH_ORDER)}/variants", {"line": "1"})
        if (answer.status, answer.error_code) != (404, "order_not_found"):
            raise CheckFailed(
                "the shop does not list variants, which an exchange needs",
                "Serve GET /orders/{number}/variants, with the same 404 for an unknown order. "
                f"Or take exchange out of {key}.actions and the policy.",
            )
    return "takes the token, and answers as the contract says"


async def _refunds(settings: Settings, name: str, access: Access, resources: AsyncExitStack) -> str:
    await _list_refunds(await open_backend(settings, name, access, resources))
    return "lists refunds"


async def _list_refunds(backend: Backend) -> None:
    now = datetime.now(UTC)
    async for _ in backend.gateway.refunds_in(Period(start=now - timedelta(minutes=1), end=now)):
        pass


async def _stripe(settings: Settings, name: str, access: Access, resources: AsyncExitStack) -> str:
    """Checks a Stripe key by trying each kind of read, since Stripe does not list a key's rights.

    No write is tried.
    """
    backend, key = settings.shops[name].backend, f"shops.{name}.backend.{access}_key"
    assert isinstance(backend, StripeBackend)
    secret = settings.secret(key)
    api = StripeApi.open(secret, backend.stripe_url, settings.timing.http_timeout, resources)
    reads: dict[str, Callable[[], Awaitable[Any]]] = {
        "charges": partial(api.v1.charges.retrieve_async, "ch_refundry_doctor"),
        "refunds": partial(api.v1.refunds.retrieve_async, "re_refundry_doctor"),
        "disputes": partial(api.v1.disputes.retrieve_async, "dp_refundry_doctor"),
    }
    if access == "read":
        warning = api.v1.radar.early_fraud_warnings.retrieve_async
        reads["early fraud warnings"] = partial(warning, "issfr_refundry_doctor")
    for what, read in reads.items():
        try:
            await api.find(read(), Record)
        except Unavailable as error:
            mend = f"Check {key}, and let it read {', '.join(reads)}."
            raise CheckFailed(f"{error.cause} for {what}", mend) from None
    if access == "write" and "_test_" not in secret:
        _require_live(settings, name)
    untried = "; its right to write cannot be tried" if access == "write" else ""
    return f"Stripe lets it read {', '.join(reads)}{untried}"


async def _shopify(api: ShopifyApi, settings: Settings, name: str, access: Access) -> str:
    held = await shopify.require_scopes(api, policy_of(settings, name), access)
    if access == "write":
        _require_live(settings, name)
    return shopify.check_optional_scopes(held, access)


def _require_live(settings: Settings, name: str) -> None:
    modes = set(policy_of(settings, name).actions.values())
    if modes - {Mode.SHADOW} and not settings.shops[name].backend.live:
        mend = f"Set shops.{name}.backend.live = true."
        raise CheckFailed("a payout of real money would be voided", mend, "warn")
