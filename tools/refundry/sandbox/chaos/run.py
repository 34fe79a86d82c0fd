"""`refundry chaos`: opens cases as fast as they end, and breaks things meanwhile."""

import asyncio
import contextlib
import random
import time
from dataclasses import dataclass
from datetime import timedelta

from refundry.contracts.payouts import LedgerEntry
from refundry.contracts.topics import SERVICES
from refundry.sandbox.chaos.faults import HTTP_TIMEOUT_S, FaultInjector
from refundry.sandbox.chaos.workload import ChaosCase, open_case, plans
from refundry.sandbox.deployment import Deployment, deployment
from refundry.sandbox.processes import SandboxError, eventually
from refundry.sandbox.servers.programs import Progress
from refundry.sandbox.servers.startup import Servers

_SETTINGS = {
    "timing": {"http_timeout": f"{HTTP_TIMEOUT_S}s"},
    "zendesk": {"catch_up_every": "3s"},
}
_TICK_S = 0.1
_MOST_IN_FLIGHT = 200
_LEAST_FAULTS, _CASES_FOR_A_FAULT = 24, 60
_SHARE_BEFORE_LAST_OUTAGE = 0.75
# With no case ending for this long, the run stops waiting, and what is left counts as lost.
_STALL_TIMEOUT_S = 180


@dataclass(frozen=True)
class ChaosResult:
    """The cases, the number of faults and the ledger at the end of a chaos run."""

    cases: list[ChaosCase]
    faults: int
    ledger: list[LedgerEntry]


async def run(servers: Servers, count: int, seed: int, progress: Progress) -> ChaosResult:
    """Deploys two replicas of each service, and plays `count` cases on them under faults."""
    replicas = dict.fromkeys(SERVICES, 2)
    async with deployment(
        servers, plans(count), "chaos", replicas=replicas, settings=_SETTINGS
    ) as system:
        system.zendesk.export_withholds = timedelta(seconds=2)
        await system.start()
        cases: list[ChaosCase] = []
        injector = FaultInjector(system, random.Random(seed + 1), cases)  # noqa: S311
        await _play(system, injector, cases, count, random.Random(seed), progress)  # noqa: S311
        progress("Waiting for the services to come to rest")
        with contextlib.suppress(SandboxError):
            await _wait_until_idle(system, injector)
        ledger = await system.ledger()
    return ChaosResult(cases, injector.faults, ledger)


async def _play(
    system: Deployment,
    injector: FaultInjector,
    cases: list[ChaosCase],
    count: int,
    rng: random.Random,
    progress: Progress,
) -> None:
    acting: list[ChaosCase] = []
    going: list[ChaosCase] = []
    planned = max(_LEAST_FAULTS, count // _CASES_FOR_A_FAULT)
    begun, last_ending = 0, time.monotonic()
    # A short run is spread out, so that its faults have something to hit.
    at_a_time = max(1, count // 200)
    async with asyncio.TaskGroup() as faults:
        while (len(cases) < count or going) and time.monotonic() - last_ending < _STALL_TIMEOUT_S:
            room = min(at_a_time, count - len(cases), _MOST_IN_FLIGHT - len(going))
            late = len(cases) >= count * _SHARE_BEFORE_LAST_OUTAGE
            if late and not await injector.begin_last_outage():
                room = 0
            for _ in range(room):
                cases.append(case := open_case(len(cases), rng, system.stores))
                injector.inject_for(case)
                acting.append(case)
                going.append(case)
                if len(cases) % 1000 == 0:
                    progress(f"{len(cases):,} cases, {injector.faults} faults")
            # By cases and not by the clock, so that a faster product meets no fewer.
            while begun < planned * len(cases) // count:
                begun += 1
                faults.create_task(injector.next_fault())
            await asyncio.sleep(_TICK_S)
            injector.restart_dead_replicas()
            acting = [case for case in acting if not case.advance()]
            before, going = len(going), [case for case in going if not case.has_ended]
            if len(going) < before:
                last_ending = time.monotonic()
        # A run that stalled early may have left an outage waiting for cases to end.
        await injector.lose_a_broker_for_good()


async def _wait_until_idle(system: Deployment, injector: FaultInjector) -> None:
    def all_running() -> bool:
        injector.restart_dead_replicas()
        return all(replica.child and replica.child.running for replica in system.replicas)

    for simulator in (system.zendesk, *(s for st in system.stores.values() for s in st.simulators)):
        simulator.clear_faults()
    await eventually("every replica to run", all_running)
    await system.idle(_STALL_TIMEOUT_S)
