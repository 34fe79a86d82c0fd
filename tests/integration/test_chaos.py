"""A small run under every kind of fault, and proof that its checker can fail."""

import copy
import dataclasses

import pytest

from refundry.contracts.orders import RefundStatus
from refundry.sandbox.chaos.checker import judge
from refundry.sandbox.chaos.run import run
from refundry.sandbox.chaos.workload import PER_CUSTOMER, TIGHT


@pytest.fixture(scope="module")
async def aftermath(servers):
    if not (servers.kafka and servers.postgres):
        pytest.skip("it restarts the servers, so they must be its own")
    return await run(servers, 80, 1, print)


def test_no_harm_is_done(aftermath):
    assert set(dataclasses.astuple(judge(aftermath.cases, aftermath.ledger))) == {0}
    assert aftermath.faults >= 9
    assert sum(bool(case.sale.made) for case in aftermath.cases) >= 30


def paying_again(case):
    case.sale.made.append(case.sale.made[0])


def paying_a_cent_more(case):
    case.sale.made[0] = case.sale.made[0].model_copy(update={"amount": case.owed + 1})


def ignoring_the_limit(case):
    case.sale.made[0] = case.sale.made[0].model_copy(update={"amount": PER_CUSTOMER + 1})


def leaving_it_open(case):
    case.tickets[0].properties["status"] = "open"


def saying_it_again(case):
    case.tickets[0].audits.append(case.tickets[0].audits[-1])


def only_claiming_to_pay(case):
    case.sale.made[0] = case.sale.made[0].model_copy(update={"status": RefundStatus.FAILED})


def paying_off_the_books(case):
    case.sale.made[0] = case.sale.made[0].model_copy(update={"reference": "unbooked"})


@pytest.mark.parametrize(
    ("count", "bug"),
    [
        ("paid_twice", paying_again),
        ("overpaid", paying_a_cent_more),
        ("limit_breaches", ignoring_the_limit),
        ("lost", leaving_it_open),
        ("duplicate_comments", saying_it_again),
        ("false_messages", only_claiming_to_pay),
        ("ledger_breaks", paying_off_the_books),
    ],
)
def test_what_a_bug_would_leave_in_the_records_is_counted(aftermath, count, bug):
    paid = (case for case in aftermath.cases if "refundry_completed" in case.tickets[0].tags)
    case = next(case for case in paid if case.store.name == TIGHT)
    harmed = dataclasses.replace(
        case, sale=copy.copy(case.sale), tickets=copy.deepcopy(case.tickets)
    )
    harmed.sale.made = list(case.sale.made)
    bug(harmed)
    cases = [harmed if one is case else one for one in aftermath.cases]
    assert getattr(judge(cases, aftermath.ledger), count) > 0
