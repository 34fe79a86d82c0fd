"""Wires the executor together."""

from refundry.connectors.backends import open_backend
from refundry.contracts.operations import BookOperationOrdered
from refundry.contracts.payouts import ActionOrdered, PauseSet
from refundry.contracts.provider_news import ProviderNewsRelayed
from refundry.contracts.reconciliation import (
    DecisionsListed,
    ReconciliationOrdered,
    StatementListed,
)
from refundry.executor import corrections
from refundry.executor.cashier import Cashier
from refundry.executor.ledger import set_pause
from refundry.executor.reconciliation import sides
from refundry.executor.reconciliation.reconciler import Reconciler
from refundry.runtime.service import Context, Service, method_of


async def build(context: Context) -> Service:
    cashiers, reconcilers, queues = {}, {}, []
    for name, shop in context.settings.shops.items():
        backend = await open_backend(context.settings, name, "write", context.resources)
        cashier = cashiers[name] = Cashier(context, name, backend)
        reconcilers[name] = Reconciler(name, shop.reconciling, backend, cashier.watching.name)
        queues += [cashier.paying, cashier.watching, cashier.hearing, reconcilers[name].queue]
    return Service(
        handlers={
            ActionOrdered: method_of(cashiers, Cashier.reserve),
            ProviderNewsRelayed: method_of(cashiers, Cashier.take_news),
            PauseSet: set_pause,
            BookOperationOrdered: corrections.operate,
            DecisionsListed: sides.take_decisions,
            StatementListed: sides.take_statement,
            ReconciliationOrdered: method_of(reconcilers, Reconciler.accept),
        },
        queues=queues,
    )
