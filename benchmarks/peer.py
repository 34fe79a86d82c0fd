"""Serves the straightforward refund, built another way. `benchmarks.peers` starts it.

It makes the same calls to Zendesk, and one fewer to the shop. It checks no signature, applies no
rule, and keeps no ledger or evidence. It uses aiohttp, the fastest client that we know of.
"""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
import asyncpg
import uvloop
from aiohttp import web
from dbos import DBOS, SetWorkflowID

Json = dict[str, Any]
Start = Callable[[str], Awaitable[None]]

_CALLS_AT_ONCE = 8


class Calls:
    """Makes the job's calls to Zendesk and to the shop."""

    def __init__(self, given: Json) -> None:
        self._given = given
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=_CALLS_AT_ONCE), raise_for_status=True
        )

    async def look_up(self, ticket: str) -> Json:
        page = await self._call(
            "zendesk", "GET", f"/api/v2/tickets/{ticket}/audits?include=tickets"
        )
        fields = {field["id"]: field["value"] for field in page["tickets"][0]["custom_fields"]}
        return await self._call("shop", "GET", f"/orders/{fields[self._given['order_field']]}")

    async def pay(self, ticket: str, order: Json) -> None:
        refund = {"payment_id": order["payments"][0]["id"], "reference": ticket}
        refund |= {"amount": order["total"], "currency": order["currency"]}
        await self._call("shop", "POST", f"/orders/{order['id']}/refunds", refund, key=ticket)

    async def tell(self, ticket: str) -> None:
        await self._call("zendesk", "GET", f"/api/v2/tickets/{ticket}/audits?include=tickets")
        changes = {"status": "solved", "assignee_id": 1, "comment": {"body": "Refunded."}}
        await self._call("zendesk", "PUT", f"/api/v2/tickets/{ticket}", {"ticket": changes})

    async def _call(
        self, peer: str, method: str, path: str, body: Json | None = None, key: str = ""
    ) -> Json:
        url, login = self._given[peer]
        headers = {"authorization": login, "idempotency-key": key}
        async with self._session.request(method, url + path, json=body, headers=headers) as answer:
            return dict(await answer.json())


async def with_nothing_stored(calls: Calls, given: Json) -> Start:
    running: set[asyncio.Task[None]] = set()

    async def refund(ticket: str) -> None:
        await calls.pay(ticket, await calls.look_up(ticket))
        await calls.tell(ticket)

    async def start(ticket: str) -> None:
        running.add(task := asyncio.create_task(refund(ticket)))
        task.add_done_callback(running.discard)

    return start


async def on_dbos(calls: Calls, given: Json) -> Start:
    pool = await asyncpg.create_pool(given["postgres"], min_size=4, max_size=8)
    await pool.execute("CREATE TABLE IF NOT EXISTS peer_log (entry text PRIMARY KEY)")
    DBOS(config={"name": "peer", "system_database_url": given["postgres"], "log_level": "ERROR"})

    @DBOS.step()
    async def look_up(ticket: str) -> Json:
        return await calls.look_up(ticket)

    @DBOS.step()
    async def record(entry: str) -> None:
        await pool.execute("INSERT INTO peer_log VALUES ($1) ON CONFLICT DO NOTHING", entry)

    @DBOS.step()
    async def pay(ticket: str, order: Json) -> None:
        await calls.pay(ticket, order)

    @DBOS.step()
    async def tell(ticket: str) -> None:
        await calls.tell(ticket)

    @DBOS.workflow()
    async def refund(ticket: str) -> None:
        order = await look_up(ticket)
        await record(f"{ticket} intended")
        await pay(ticket, order)
        await record(f"{ticket} paid")
        await tell(ticket)

    async def start(ticket: str) -> None:
        with SetWorkflowID(ticket):
            await DBOS.start_workflow_async(refund, ticket)

    DBOS.launch()
    return start


PEERS = {"nothing stored": with_nothing_stored, "DBOS": on_dbos}


async def serve(given: Json) -> None:
    start = await PEERS[given["peer"]](Calls(given), given)

    async def take(request: web.BaseRequest) -> web.Response:
        await start((await request.json())["ticket_id"])
        return web.Response(status=202)

    runner = web.ServerRunner(web.Server(take))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", given["port"]).start()
    print("Listening", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(serve(json.loads(os.environ["PEER"])))
