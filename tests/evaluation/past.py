"""A shop on the simulators, whose people worked the queue by hand."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

from refundry.sandbox.scenarios.order_format import OrderSpec
from refundry.sandbox.scenarios.orders import shop_record
from refundry.sandbox.scenarios.times import ScenarioClock
from tests.evaluation.command import refundry

NOON = datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)
EXPORT = "GET /api/v2/incremental/tickets/cursor"


def day(number):
    return NOON + timedelta(days=number)


class Past:
    """A shop whose people worked the queue by hand. Days count back from today."""

    def __init__(self, zendesk, store, folder):
        self.zendesk, self.store, self.folder = zendesk, store, folder
        self.cases = folder / "cases.jsonl"

    def sell(self, number, total="45.00", refunded=None, **details):
        refunds = [{"amount": refunded[0], "at": f"{refunded[1]}d"}] if refunded else []
        usual = {"email": f"buyer{number}@example.com", "paid": "-22d"}
        spec = OrderSpec(id=f"ORD-{number}", total=total, refunded=refunds, **usual | details)
        self.store.order_store.put(shop_record(spec, "USD", ScenarioClock(NOON, "UTC")))

    def ask(self, number, on=-20, text=None, solved=True, helpdesk=None, sender=None, **form):
        ticket = (helpdesk or self.store.helpdesk).submit(
            sender or f"buyer{number}@example.com",
            text or "Hello.",
            form=None if text else {"order": f"ORD-{number}", **form},
            at=day(on) - timedelta(hours=1),
        )
        if solved:
            self.solve(ticket, on + 1)
        return ticket

    def reply(self, ticket, text, on):
        account, comment = self.zendesk.account, {"comment": {"body": text, "public": True}}
        account.change(
            ticket, account.users[ticket.properties["requester_id"]], comment, at=day(on)
        )

    def solve(self, ticket, on):
        agent, comment = self.store.helpdesk.outsider, {"body": "Done.", "public": True}
        changes = {"status": "solved", "assignee_id": agent.id, "comment": comment}
        self.zendesk.account.change(ticket, agent, changes, at=day(on))

    async def run(self, *more, shop="academy", since=None):
        options = ["--shop", shop, "--since", since or day(-60).date(), "--cases", self.cases]
        config = ["--config", self.folder / "refundry.toml"]
        return (
            await asyncio.to_thread(refundry, "eval", "import", *options, *config, *more)
        ).stdout

    async def report(self, *more):
        return json.loads(await self.run("--json", *more))
