"""A back end supports an action only by registering a method for it."""

import pytest

from refundry.connectors.backends import supported_actions
from refundry.contracts.codes import Action
from refundry.contracts.payouts import OrderChange
from refundry.ports.commerce import Commerce, OrderChangeRequest, changes_order
from refundry.ports.errors import Declined
from refundry.ports.support import actions_of
from refundry.runtime.config.backend_settings import HttpBackend, ShopifyBackend, StripeBackend

URL = "https://shop.example"


class OnlyRebooks(Commerce):
    order = recent_orders = None

    @changes_order(Action.REDO, takes_key=True)
    async def _rebook(self, request):
        return request.key


def request_to(action):
    return OrderChangeRequest("#1001", OrderChange(action=action), "the-key")


async def test_a_change_goes_to_the_method_that_is_registered_for_it():
    shop, request = OnlyRebooks(), request_to(Action.REDO)
    assert actions_of(OnlyRebooks) == {Action.REDO}
    assert (await shop.change(request), shop.takes_key(request.change)) == ("the-key", True)


async def test_a_change_that_has_no_method_is_declined_and_never_repeated():
    shop, request = OnlyRebooks(), request_to(Action.RESHIP)
    assert not shop.takes_key(request.change)
    with pytest.raises(Declined):
        await shop.change(request)


@pytest.mark.parametrize(("settings", "kind"), [(HttpBackend, "http"), (StripeBackend, "stripe")])
def test_a_shop_on_the_contract_makes_only_the_changes_that_its_settings_list(settings, kind):
    always = {"track_order", "refund_status", "refund", "waive_fee"}
    assert supported_actions(settings(kind=kind, url=URL)) == always
    for change in ("open_return", "change_address", "redo", "credit", "reship", "cancel_order"):
        listed = settings(kind=kind, url=URL, actions=[change])
        assert supported_actions(listed) == always | {change}
    listed = settings(kind=kind, url=URL, actions=["exchange", "cancel_items"])
    assert supported_actions(listed) == always | {"exchange", "release_exchange", "cancel_items"}


def test_shopify_neither_rebooks_nor_waives_fees():
    supported = supported_actions(ShopifyBackend(kind="shopify", url=URL))
    assert supported.isdisjoint({"redo", "waive_fee"})
    assert supported >= {"track_order", "refund_status", "refund", "credit"}
    assert supported >= {"open_return", "change_address", "reship", "cancel_order"}
