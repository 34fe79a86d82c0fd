"""What the tests of the Shopify connector share."""

import itertools

from refundry.contracts.orders import Units
from refundry.contracts.payouts import OrderChange
from refundry.ports.commerce import OrderChangeRequest
from refundry.sandbox.simulators.shopify import objects

GRAPHQL = "POST .*graphql.json"
SIZES = [
    {"name": "S", "price": "15", "stock": 5},
    "M",
    "L",
    {"name": "XL", "price": "29"},
    {"name": "XXL", "stock": 0},
]
SHIRTS = {"name": "Shirt", "price": "60", "tax": "6", "quantity": 3}
SHIRTS |= {"variant": "M", "variants": SIZES}

_keys = itertools.count(1)


def units(counts):
    return tuple(Units(line_id=line_id, count=count) for line_id, count in counts.items())


def request(action, counts, order="#1001", *, address=None, breakdown=None, refund=None, **how):
    asked, key = OrderChange(action=action, **how), f"po_{next(_keys):024}.0"
    return OrderChangeRequest(order, asked, key, units(counts), address, breakdown, refund)


async def change(bench, *arguments, **how):
    return await bench.backend.commerce.change(request(*arguments, **how))


async def variant(bench, name, order="#1001"):
    """Returns the id of one variant of an order's first line."""
    names = (await bench.backend.commerce.variants(await bench.order(order), ["1"])).names
    return next(variant_id for variant_id in names if names[variant_id] == name)


def shown_order(bench, sale):
    return objects.order_object(bench.shop.store.view_of(sale), live=False)


def sent(shop, operation):
    """Returns the variables of each call of an operation."""
    bodies = (call.body for call in shop.calls_to(GRAPHQL))
    return [body["variables"] for body in bodies if body["operationName"] == operation]


def on_operation(shop, operation, fault):
    """Applies a fault to the next call of one operation. Other faults must have been cleared."""
    faults = [fault]

    async def choose(http_request, proceed):
        is_it = faults and (await http_request.json())["operationName"] == operation
        return await (faults.pop()(http_request, proceed) if is_it else proceed())

    shop.inject(GRAPHQL, choose, times=10**9)
