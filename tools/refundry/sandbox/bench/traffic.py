"""Sends straightforward cases to any address that takes Zendesk's webhooks, and times them."""

import gc
import itertools
import json
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from aiohttp import web

from refundry.sandbox.bench import senders
from refundry.sandbox.processes import SandboxError, eventually
from refundry.sandbox.scenarios.order_format import OrderSpec
from refundry.sandbox.scenarios.orders import shop_record
from refundry.sandbox.scenarios.times import ScenarioClock
from refundry.sandbox.simulators.base import Proceed
from refundry.sandbox.simulators.order_store import SimulatedOrder
from refundry.sandbox.simulators.zendesk.api import SimulatedZendesk
from refundry.sandbox.stores import SandboxShop

UPDATE = r"PUT /api/v2/tickets/[0-9]+"
_SLOWEST_CASE_S = 1
_MAIL = """Hello,

I signed up for the course last week, order {order}, but my shifts have changed and I won't be able
to attend after all. Could you please refund it to the card that I paid with?

Many thanks,
Sam"""
_CONSENT = "Yes, please go ahead. Thank you!"

# Each ticket's order, by the ticket's id.
Batch = dict[int, SimulatedOrder]


@dataclass(frozen=True)
class Timings:
    """The seconds that a batch took, and that each of its cases took."""

    whole: float
    until_answered: Sequence[float]
    until_solved: Sequence[float]

    @property
    def cases_per_s(self) -> float:
        return len(self.until_solved) / self.whole


def percentile_ms(seconds: Sequence[float], percent: int) -> float:
    return round(sorted(seconds)[math.ceil(len(seconds) * percent / 100) - 1] * 1000, 1)


class Traffic:
    """Plays the customers. One who writes by e-mail says yes as soon as we propose the refund."""

    def __init__(self, zendesk: SimulatedZendesk, store: SandboxShop, *, by_mail: bool) -> None:
        self._zendesk, self._store, self._by_mail = zendesk, store, by_mail
        self._numbers = itertools.count(10_000)
        self._solved_at: dict[int, float] = {}
        zendesk.webhooks.withheld = []
        # Or catch-up would find the tickets that are waiting for their turn.
        zendesk.export_withholds *= 1_000_000
        zendesk.inject(UPDATE, self._on_update, times=2**62)

    def prepare(self, count: int) -> Batch:
        """Makes the orders and tickets, so that doing so is not timed."""
        clock, batch = ScenarioClock(datetime.now(UTC), "UTC"), {}
        for number in itertools.islice(self._numbers, count):
            email = f"customer{number}@example.com"
            order = {"id": f"ORD-{number}", "email": email, "total": "45.00"}
            sale = self._store.order_store.put(
                shop_record(OrderSpec.model_validate(order), "USD", clock)
            )
            helpdesk = self._store.helpdesk
            if self._by_mail:
                ticket = helpdesk.submit(email, _MAIL.format(order=sale.record.id), form=None)
            else:
                ticket = helpdesk.submit(email, form={"order": sale.record.id})
            batch[ticket.id] = sale
        # Or the collector would stop the senders and the simulators to go through all of them.
        gc.freeze()
        return batch

    async def send(self, batch: Batch, url: str, per_s: float = math.inf) -> Timings:
        sent = await self.announce(batch, url, per_s)
        return await self.until_solved(batch, *sent)

    async def announce(
        self, batch: Batch, url: str, per_s: float = math.inf
    ) -> tuple[dict[int, float], list[float]]:
        """Sends the webhooks, and returns when each was sent and how long its answer took."""
        bodies = (json.dumps({"ticket_id": str(ticket)}) for ticket in batch)
        webhooks = [(body, self._zendesk.webhooks.signed(body.encode())) for body in bodies]
        self._solved_at.clear()
        answers = await senders.post(url, webhooks, per_s)
        if refusals := {answer.status for answer in answers} - {202}:
            raise SandboxError(f"a webhook was answered with {min(refusals)}")
        sent_at = {ticket: answer.sent_at for ticket, answer in zip(batch, answers, strict=True)}
        return sent_at, [answer.took for answer in answers]

    async def until_solved(
        self, batch: Batch, sent_at: dict[int, float], until_answered: list[float]
    ) -> Timings:
        patience_s = 60 + len(batch) * _SLOWEST_CASE_S
        await eventually("every ticket", lambda: len(self._solved_at) == len(batch), patience_s)
        if any(len(sale.made) != 1 for sale in batch.values()):
            raise SandboxError("a ticket was solved without exactly one refund")
        until_solved = [self._solved_at[ticket] - sent_at[ticket] for ticket in batch]
        whole = max(self._solved_at.values()) - min(sent_at.values())
        return Timings(whole, until_answered, until_solved)

    async def _on_update(self, request: web.Request, proceed: Proceed) -> web.StreamResponse:
        answer = await proceed()
        ticket = self._zendesk.account.tickets[int(request.match_info["id"])]
        if ticket.status == "solved":
            self._solved_at.setdefault(ticket.id, time.monotonic())
        elif ticket.status == "pending" and self._by_mail:
            self._store.helpdesk.reply(ticket, _CONSENT)
            self._zendesk.webhooks.send(ticket.id)
        return answer
