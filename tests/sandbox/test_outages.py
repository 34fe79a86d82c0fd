"""The last broker is lost only after an earlier one is back, however slow the cases are."""

import asyncio
import random
from types import SimpleNamespace

from refundry.sandbox.chaos.faults import FaultInjector
from refundry.sandbox.chaos.outages import BrokerOutages
from refundry.sandbox.processes import eventually


class Node:
    def __init__(self, history):
        self.child, self._history = SimpleNamespace(running=True), history

    async def stop(self):
        self.child.running = False
        self._history.append("lost")

    async def start(self):
        self.child.running = True
        self._history.append("back")


async def test_the_last_outage_waits_for_the_one_under_way(monkeypatch):
    monkeypatch.setattr(BrokerOutages, "_all_in_sync", lambda _: True)
    history, cases = [], []
    servers = SimpleNamespace(replication=3, nodes=[Node(history) for _ in range(3)])
    injector = FaultInjector(SimpleNamespace(servers=servers), random.Random(1), cases)
    first = asyncio.create_task(injector._restart_kafka())
    await eventually("a broker to be lost", lambda: history)

    while len(cases) < 100 and await injector.begin_last_outage():
        cases.append(SimpleNamespace(has_ended=False))
    assert (len(cases), history) == (10, ["lost"])

    for case in cases:
        case.has_ended = True
    await first
    assert await injector.begin_last_outage()
    assert await injector.begin_last_outage()
    assert (history, injector.faults) == (["lost", "back", "lost"], 2)
