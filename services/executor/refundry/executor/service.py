"""Wires the executor together."""

from refundry.connectors.http_shop.client import HttpShop
from refundry.contracts.payouts import PauseSet, RefundOrdered
from refundry.executor.cashier import Cashier
from refundry.executor.ledger import set_pause
from refundry.runtime.database import Transaction
from refundry.runtime.service import Context, Service, for_shop


async def _on_command(transaction: Transaction, cashier: Cashier, command: RefundOrdered) -> None:
    await cashier.reserve(transaction, command)


async def build(context: Context) -> Service:
    cashiers = {}
    for shop in context.settings.shops:
        backend = await HttpShop.open(context.settings, shop, "write", context.resources)
        cashiers[shop] = Cashier(context, shop, backend)
    return Service(
        handlers={RefundOrdered: for_shop(cashiers, _on_command), PauseSet: set_pause},
        queues=[queue for c in cashiers.values() for queue in (c.paying, c.watching)],
    )
