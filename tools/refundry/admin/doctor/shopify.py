"""Checks a Shopify store's two apps: their scopes, a real order, and the right to write."""

import secrets
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from refundry.admin.doctor import shopify_scopes as scopes
from refundry.admin.doctor.findings import CheckFailed
from refundry.admin.zendesk.builder import policy_of
from refundry.connectors.shopify.api import Connection, ShopifyApi
from refundry.connectors.shopify.basics import Named, Result
from refundry.connectors.shopify.order_changes import read_recipient
from refundry.connectors.shopify.orders import find_order, granted_scopes, read_order
from refundry.connectors.shopify.returns import read_returns
from refundry.connectors.shopify.variants import read_variants
from refundry.contracts.codes import Action
from refundry.ports.errors import Forbidden, Inconclusive, Unavailable
from refundry.rules.terms import Policy
from refundry.runtime.config.backend_settings import Access
from refundry.runtime.config.settings import Settings

_GRANT = "Grant that to the `{}` app: see docs/backends.md."
_WITHOUT_OLD_ORDERS = (
    f"without {scopes.OLD_ORDERS}, orders over 60 days old need a person, and their refunds are "
    "left out of the customer's limit and of reconciliation"
)
# Far above any id that Shopify has given out. An app reaches only its own store's objects.
_NOTHING = 999_999_999_999_999
# For each scope, a mutation that names nothing that exists. The refund has no amount either.
_WRITES: dict[str, tuple[str, dict[str, object]]] = {
    "write_orders": ("Refund", {"input": {"orderId": f"gid://shopify/Order/{_NOTHING}"}}),
    "write_returns": ("CloseReturn", {"id": f"gid://shopify/Return/{_NOTHING}"}),
    "write_order_edits": ("BeginEdit", {"id": f"gid://shopify/Order/{_NOTHING}"}),
    "write_draft_orders": ("SendReplacement", {"id": f"gid://shopify/DraftOrder/{_NOTHING}"}),
}


Probe = Callable[[Settings, str, Access, AsyncExitStack], Awaitable[str]]


async def require_scopes(api: ShopifyApi, policy: Policy, access: Access) -> set[str]:
    """Returns an app's scopes. Fails unless it has all that the policy needs."""
    held = scopes.with_implied(await granted_scopes(api))
    if lacking := scopes.needed_for(policy, access) - held:
        raise CheckFailed(f"the app lacks {', '.join(sorted(lacking))}", _GRANT.format(access))
    return held


def check_optional_scopes(held: set[str], access: Access) -> str:
    """Warns of what does not work with only these scopes."""
    warnings = [] if scopes.OLD_ORDERS in held else [_WITHOUT_OLD_ORDERS]
    if lacking := scopes.DISPUTES[access] - held:
        warnings.append(f"disputes need a person without {', '.join(sorted(lacking))}")
    if warnings:
        raise CheckFailed("; ".join(warnings), _GRANT.format(access), "warn")
    return "Shopify grants every scope"


async def check_order(api: ShopifyApi, settings: Settings, name: str, access: Access) -> str:
    """Reads the newest order as the services do. No scope shows access to personal data."""
    actions = policy_of(settings, name).actions
    newest = (await api.demand("NewestOrder", Connection[Named])).nodes
    if not newest:
        mend = "Place a test order, and run this again."
        raise CheckFailed("the store shows no order to read", mend, "warn")
    number, may_credit = newest[0].name, access == "read" and Action.CREDIT in actions
    try:
        order = await read_order(api, newest[0].id, with_customer=may_credit)
        await read_returns(api, order)
        if Action.EXCHANGE in actions:
            await read_variants(api, order, list(order.items())[:1])
        reships = access == "write" and Action.RESHIP in actions
        readdresses = access == "write" and Action.CHANGE_ADDRESS in actions
        if reships or readdresses or settings.shops[name].labels:
            await read_recipient(api, order, with_customer=reships)
        found = await find_order(api, number)
    except Inconclusive as error:
        mend = "Run this again once there is a newer order."
        raise CheckFailed(f"order {number} needs a person: {error.cause}", mend, "warn") from None
    if found is None:
        mend = "A new order takes a moment to be found. If this lasts, no order can be looked up."
        raise CheckFailed(f"Shopify's search does not find order {number} by its name", mend)
    return f"order {number} is found by its name, and read with every field"


async def check_writing(api: ShopifyApi, settings: Settings, name: str, access: Access) -> str:
    """Sends a mutation under each scope. Only an app that may write is told what is wrong in it."""
    tried = sorted(scopes.needed_for(policy_of(settings, name), access) & _WRITES.keys())
    for scope in tried:
        operation, variables = _WRITES[scope]
        key = {"key": f"refundry-doctor-{secrets.token_hex(8)}"} if operation == "Refund" else {}
        try:
            await api.demand(operation, Result, **variables, **key)
        except Forbidden:
            raise
        except Unavailable as error:
            mend = "Run this again. If it lasts, try the action on a test order."
            raise CheckFailed(f"{scope} is not proved: {error.cause}", mend, "warn") from None
    return f"Shopify lets it use {', '.join(tried)}"


def on_store(
    check: Callable[[ShopifyApi, Settings, str, Access], Awaitable[str]],
) -> Probe:
    """Makes a probe of a check. It reports a refusal in Shopify's words, with its remedy."""

    async def probe(
        settings: Settings, name: str, access: Access, resources: AsyncExitStack
    ) -> str:
        api = await ShopifyApi.open(settings, name, access, resources)
        try:
            return await check(api, settings, name, access)
        except Forbidden as error:
            raise CheckFailed(error.cause, error.remedy) from None

    return probe
