"""Proves that a shop's write credentials can write, by asking for what cannot be done.

Each request names a charge, a dispute or an order that does not exist, so no money can move.
"""

import asyncio
import io
import secrets
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress

from refundry.admin.doctor.findings import CheckFailed, Finding, run_check
from refundry.admin.unfinished import require_filled_in
from refundry.connectors.backends import open_backend
from refundry.connectors.http_shop.api import ShopApi, order_path
from refundry.connectors.http_shop.requests import ActionRequest, RefundRequest
from refundry.connectors.stripe.api import Refused, StripeApi
from refundry.connectors.stripe.orders import LabelledCharge, order_of
from refundry.contracts.base import Record, Reference
from refundry.ports.errors import Declined, Forbidden, Inconclusive, NotSent
from refundry.runtime.config.backend_settings import (
    Access,
    ContractShop,
    HttpBackend,
    StripeBackend,
)
from refundry.runtime.config.settings import Settings

_CHARGES_TRIED = 5

Probe = Callable[[Settings, str, AsyncExitStack], Awaitable[str]]


class _Charge(LabelledCharge):
    id: Reference
    captured: bool


class _Charges(Record):
    data: tuple[_Charge, ...]


async def check_writes(settings: Settings, name: str) -> list[Finding]:
    """Checks a shop on the shop contract, and its Stripe account if it has one."""
    backend, key = settings.shops[name].backend, f"shops.{name}.backend"
    probes: dict[str, Probe] = {}
    if isinstance(backend, HttpBackend) or (isinstance(backend, ContractShop) and backend.actions):
        probes[f"shop {name} can write"] = _shop
    if isinstance(backend, StripeBackend):
        probes |= {f"gateway {name} can write": _stripe, f"gateway {name} orders": _recent_charge}

    async def probing(probe: Probe) -> str:
        require_filled_in(settings, f"{key}.url", backend.url)
        try:
            async with AsyncExitStack() as resources:
                return await probe(settings, name, resources)
        except Forbidden as error:
            raise CheckFailed(error.cause, error.remedy) from None

    mend = f"Check {key} and its secrets against docs/backends.md."
    return await asyncio.gather(*(run_check(c, probing(p), mend) for c, p in probes.items()))


async def _only_by_the_writer(write: Callable[[Access], Awaitable[str]], secret: str) -> str:
    """Tries the writes with both credentials. Unless one is refused, they have proved nothing."""
    done = await write("write")
    with suppress(Forbidden):
        await write("read")
        raise CheckFailed(
            f"`read_{secret}` is not refused either: it can write too, or this proves nothing",
            f"Let `read_{secret}` only read, and have it refused before anything is looked up.",
            "warn",
        )
    return done


async def _shop(settings: Settings, name: str, resources: AsyncExitStack) -> str:
    nothing = f"REFUNDRY-DOCTOR-{secrets.token_hex(4).upper()}"

    async def write(access: Access) -> str:
        shop = await ShopApi.open(settings, name, access, resources)
        requests: dict[str, RefundRequest | ActionRequest] = {}
        if isinstance(shop.terms, HttpBackend):
            requests["refunds"] = RefundRequest(
                payment_id=nothing, amount=1, currency="USD", reference=f"{nothing}.1"
            )
        if shop.terms.actions:
            action = min(shop.terms.actions)
            requests["actions"] = ActionRequest(action=action, reference=f"{nothing}.0")
        for route, request in requests.items():
            await _post(shop, nothing, route, request)
        return f"the shop lets it post {' and '.join(requests)}"

    return await _only_by_the_writer(write, "token")


async def _post(
    shop: ShopApi, order: str, route: str, request: RefundRequest | ActionRequest
) -> None:
    try:
        answer = await shop.post(f"{order_path(order)}/{route}", request)
    except NotSent as error:
        raise error.error from None
    except Declined:
        return
    if (answer.status, answer.error_code) != (404, "order_not_found"):
        raise CheckFailed(
            f"the shop answered {answer.status} to a post of {route} for an unknown order",
            f"Serve POST /orders/{{number}}/{route}, and answer an order that does not exist with "
            '404 {"error": "order_not_found"}.',
        )


def _open_stripe(
    settings: Settings, name: str, access: Access, resources: AsyncExitStack
) -> StripeApi:
    backend = settings.shops[name].backend
    assert isinstance(backend, StripeBackend)
    key = settings.secret(f"shops.{name}.backend.{access}_key")
    return StripeApi.open(key, backend.stripe_url, settings.timing.http_timeout, resources)


async def _stripe(settings: Settings, name: str, resources: AsyncExitStack) -> str:
    async def write(access: Access) -> str:
        api = _open_stripe(settings, name, access, resources)
        # Stripe takes no evidence of this type, so nothing is stored.
        unfit = io.BytesIO(b"\0")
        unfit.name = "refundry-doctor.bin"
        for request in (
            lambda: api.v1.refunds.create_async({"charge": "ch_refundry_doctor", "amount": 1}),
            lambda: api.v1.disputes.update_async("dp_refundry_doctor", {"submit": False}),
            lambda: api.v1.files.create_async({"file": unfit, "purpose": "dispute_evidence"}),
        ):
            with suppress(Refused):
                await api.call(request(), Record)
        return "Stripe lets it write refunds, disputes and files"

    return await _only_by_the_writer(write, "key")


async def _recent_charge(settings: Settings, name: str, resources: AsyncExitStack) -> str:
    """Follows the newest charges to their orders, as a dispute's would be followed."""
    terms = settings.shops[name].backend
    assert isinstance(terms, StripeBackend)
    api = _open_stripe(settings, name, "read", resources)
    listed = await api.find(api.v1.charges.list_async({"limit": 50}), _Charges)
    charges = [one for one in (listed.data if listed else ()) if one.captured][:_CHARGES_TRIED]
    if not charges:
        mend = "Make a payment, and run this again."
        raise CheckFailed("the account has no recent charge to follow", mend, "warn")
    backend, faults = await open_backend(settings, name, "read", resources), []
    for charge in charges:
        number = await order_of(api, charge, terms.order_metadata)
        try:
            found = await backend.order(number) if number else None
        except Inconclusive as error:
            faults.append(f"{charge.id} names order {number}, but {error.cause}")
            continue
        if found and charge.id in (payment.id for payment in found.order.payments):
            return f"{charge.id} leads to order {number}"
        unlisted = f"names order {number}, which the shop does not list it under"
        faults.append(f"{charge.id} {unlisted if number else 'names no order'}")
    raise CheckFailed(
        f"no recent charge leads to its order, so disputes would lack evidence: {faults[0]}",
        f"Put the order number under `{terms.order_metadata}` in the metadata of each charge, its "
        "payment intent or its Checkout Session, and let both keys read that object. Or set "
        f"shops.{name}.backend.order_metadata to the key that you use.",
        "warn",
    )
