"""Compares Refundry with the same job on DBOS, and with nothing stored.

Run it as `python -m benchmarks.peers [N]`. All three run in turn against the same simulators and
the same PostgreSQL.
"""

import asyncio
import json
import signal
import sys
from functools import partial
from pathlib import Path

import aiohttp

from benchmarks.peer import PEERS
from refundry.sandbox.bench.run import WARM_UP, bench_of, measure
from refundry.sandbox.bench.traffic import Traffic
from refundry.sandbox.deployment import Deployment
from refundry.sandbox.processes import LOOPBACK, eventually, free_port
from refundry.sandbox.servers.startup import start_servers
from refundry.sandbox.simulators.shop import SimulatedShop

progress = partial(print, file=sys.stderr)


async def rate_of(peer: str, system: Deployment, traffic: Traffic, cases: int) -> float:
    zendesk, (store,), port = system.zendesk, system.stores.values(), free_port()
    assert isinstance(store.shop, SimulatedShop)
    login = aiohttp.encode_basic_auth(f"{zendesk.refundry.email}/token", zendesk.api_token)
    given = {
        "peer": peer,
        "port": port,
        "postgres": system.servers.admin_url,
        "order_field": zendesk.account.fields.order,
        "zendesk": (zendesk.url, login),
        "shop": (store.shop.url, f"Bearer {store.shop.write_token}"),
    }
    child = system.servers.process_group.spawn(
        peer,
        [sys.executable, Path(__file__).with_name("peer.py")],
        environment={"PEER": json.dumps(given)},
    )

    def listening() -> bool:
        child.require_running()
        return "Listening" in child.log.read_text()

    await eventually(f"{peer} to listen", listening)
    await traffic.send(traffic.prepare(WARM_UP), f"http://{LOOPBACK}:{port}")
    timings = await traffic.send(traffic.prepare(cases), f"http://{LOOPBACK}:{port}")
    await child.stop(signal.SIGKILL)
    return timings.cases_per_s


async def main(cases: int) -> None:
    async with start_servers(progress) as pair, bench_of(pair) as (system, traffic):
        ours = await measure(system, traffic, cases, progress)
        await system.stop()
        print(json.dumps(ours, indent=2))
        for peer in PEERS:
            rate = await rate_of(peer, system, traffic, cases)
            print(
                f"{peer}: {rate:.0f} cases/s. Refundry does {ours['cases_per_s'] / rate:.2f} of it."
            )


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
