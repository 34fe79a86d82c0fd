"""Kills one Kafka broker of several, and leaves it down until cases have ended without it."""

import asyncio
import math
import random
from collections.abc import Sequence

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from refundry.sandbox.chaos.workload import ChaosCase
from refundry.sandbox.processes import eventually
from refundry.sandbox.servers.startup import Servers

# One or two could have kept to the partitions that the other brokers led already.
_CASES_WITHOUT_IT = 10


class BrokerOutages:
    """Takes Kafka brokers down, one at a time.

    If the services cannot do without a broker, it never comes back, and their cases are lost.
    """

    def __init__(self, servers: Servers, rng: random.Random, cases: Sequence[ChaosCase]) -> None:
        self._servers, self._rng, self._cases = servers, rng, cases
        self._one_at_a_time = asyncio.Lock()
        self._enough_cases = 0
        self.for_good = False

    @property
    def under_way(self) -> bool:
        return self._one_at_a_time.locked()

    @property
    def needs_only_time(self) -> bool:
        """Whether an outage is under way, and the cases that can end it have been opened."""
        return self.under_way and len(self._cases) >= self._enough_cases

    async def lose_one(self) -> None:
        """Kills a broker, and starts it again once enough new cases have ended without it."""
        async with self._one_at_a_time:
            node = self._rng.choice(self._servers.nodes)
            await node.stop()
            earlier = len(self._cases)
            self._enough_cases = earlier + _CASES_WITHOUT_IT

            def done_without() -> bool:
                return sum(case.has_ended for case in self._cases[earlier:]) >= _CASES_WITHOUT_IT

            await eventually("cases to end", lambda: self.for_good or done_without(), math.inf)
            if not self.for_good:
                await node.start()
                # To lose another before then would be to lose two.
                await eventually("the broker to catch up", self._all_in_sync)

    async def lose_one_for_good(self) -> bool:
        """Kills a broker for good. Returns False if one was down already, which then stays so."""
        self.for_good = True
        async with self._one_at_a_time:
            whole = all(node.child and node.child.running for node in self._servers.nodes)
        if whole:
            await self.lose_one()
        return whole

    async def _all_in_sync(self) -> bool:
        admin = AIOKafkaAdminClient(bootstrap_servers=self._servers.brokers.split(","))
        try:
            await admin.start()
            topics = await admin.describe_topics()
        except KafkaError:
            return False
        finally:
            await admin.close()
        copies = (len(part["isr"]) for topic in topics for part in topic["partitions"])
        return set(copies) == {len(self._servers.nodes)}
