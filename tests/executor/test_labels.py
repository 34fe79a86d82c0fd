"""The label job before a simulated EasyPost, with its one row in memory."""

from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from refundry.connectors.easypost.labels import EasyPostLabels
from refundry.contracts.documents import read_toml
from refundry.contracts.labels import LabelChanged, LabelIssued, LabelOrdered
from refundry.executor.domain.label import Label
from refundry.executor.jobs.labels import LabelProcessor
from refundry.executor.store import labels as store
from refundry.runtime.config.settings import Settings
from refundry.runtime.jobs.retry import RetryLater
from refundry.sandbox.simulators.base import answer, lose_reply
from refundry.sandbox.simulators.easypost import SimulatedEasyPost
from tests.connectors.conftest import EXAMPLE
from tests.connectors.test_easypost import ANA, DEPOT

BUY, VOID = "POST .*/buy", "POST .*/refund"


class OneLabel:
    """Stands in for the job, its transactions, the table and the shop."""

    key, database, sql = "po_1", SimpleNamespace(pool=None), None

    def __init__(self, easypost, resources):
        self.easypost, self._resources = easypost, resources
        about = {"case_id": "academy:1", "payout_id": self.key, "order": "1", "transition": 3}
        self.row = Label(LabelOrdered(**about, step="buy", issued_at=datetime.now(UTC)))
        self.customer, self.live, self.published = ANA, False, []

    async def run(self, *, void=False, minutes_late=0):
        issued_at = datetime.now(UTC) - timedelta(minutes=minutes_late)
        command = self.row.command.replace(issued_at=issued_at)
        self.row = replace(self.row, command=command, void_wanted=void)
        values = read_toml(EXAMPLE.read_bytes(), "example")
        shop, parcel = values["shops"]["academy"], {"weight_oz": 8}
        shop["backend"]["live"] = self.live
        shop["labels"] = {"url": self.easypost.url, "api_key": self.easypost.api_key}
        shop["labels"] |= {"return_address": DEPOT, "parcel": parcel}
        settings = Settings.exactly(values)
        provider = EasyPostLabels.open(settings, "academy", self._resources)
        await LabelProcessor(settings, "academy", self, provider).queues[0].handler(self)

    @property
    def reports(self):
        changes = (event for event in self.published if isinstance(event, LabelChanged))
        return [" ".join(filter(None, (change.status, change.problem))) for change in changes]

    @property
    def links(self):
        return sum(isinstance(event, LabelIssued) for event in self.published)

    async def recipient(self, _):
        return self.customer

    @asynccontextmanager
    async def transaction(self):
        ignored = {"log": lambda *_, **__: None, "sql": None}
        yield SimpleNamespace(publish=lambda _, event: self.published.append(event), **ignored)

    def finish(self):
        pass

    async def load(self, *_):
        return self.row

    async def set_shipment(self, _sql, _shop, _payout, shipment_id):
        self.row = replace(self.row, shipment_id=shipment_id)

    async def save_outcome(self, _transaction, _shop, outcome, _poll_at):
        self.row = replace(self.row, outcome=outcome, shipment_id=outcome.shipment_id)


@pytest.fixture
async def label(monkeypatch):
    async with SimulatedEasyPost() as easypost, AsyncExitStack() as resources:
        one = OneLabel(easypost, resources)
        for name in ("load", "set_shipment", "save_outcome"):
            monkeypatch.setattr(store, name, getattr(one, name))
        yield one


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"customer": None}, "no_address"),
        ({"customer": ANA.replace(country="CA")}, "other_country"),
        ({"customer": ANA.replace(postcode="")}, "no_rate"),
        ({"live": True}, "test_key"),
    ],
)
async def test_no_label_is_bought_then_or_later_with(label, changes, problem):
    vars(label).update(changes)
    await label.run()
    label.customer, label.live = ANA, False
    await label.run()
    assert (label.reports, label.easypost.bought) == ([f"not_bought {problem}"], [])


async def test_an_outage_is_waited_out_only_until_the_command_expires(label):
    label.easypost.down = True
    with pytest.raises(RetryLater):
        await label.run(minutes_late=4)
    await label.run(minutes_late=6)
    assert label.reports == ["not_bought unavailable"]


async def test_an_unanswered_purchase_is_never_given_up_and_is_voided_if_no_longer_wanted(label):
    label.easypost.inject(BUY, lose_reply)
    with pytest.raises(RetryLater):
        await label.run()
    label.easypost.down = True
    with pytest.raises(RetryLater):
        await label.run(void=True, minutes_late=600)
    label.easypost.down = False
    await label.run(void=True, minutes_late=601)
    assert (label.reports, label.links, len(label.easypost.calls_to(BUY))) == (["voided"], 0, 1)


async def test_a_purchase_that_may_be_under_way_is_waited_for_before_it_is_called_off(label):
    label.easypost.inject(BUY, answer(504))
    for minutes_late in (0, 6):
        with pytest.raises(RetryLater):
            await label.run(minutes_late=minutes_late)
    await label.run(minutes_late=8)
    assert (label.reports, len(label.easypost.calls_to(BUY))) == (["not_bought unavailable"], 1)


async def test_a_label_that_was_scanned_unknown_to_decision_is_not_voided(label):
    await label.run()
    label.easypost.scan(label.easypost.bought[0], "in_transit")
    for _ in range(2):
        await label.run(void=True)
    assert (label.reports, label.links) == (["not_scanned", "in_transit"], 1)
    assert label.easypost.calls_to(VOID) == []


async def test_a_refund_that_the_carrier_refuses_is_on_record_and_is_not_asked_for_again(label):
    await label.run()
    label.easypost.inject(VOID, answer(422, {"error": {"code": "SHIPMENT.REFUND.FAILURE"}}))
    for _ in range(2):
        await label.run(void=True)
    assert label.reports == ["not_scanned", "voided refund_refused"]
    assert len(label.easypost.calls_to(VOID)) == 1
