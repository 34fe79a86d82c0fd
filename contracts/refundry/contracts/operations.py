"""Operators' commands, and the receipts that answer them."""

from pydantic import AwareDatetime, Field

from refundry.contracts import topics
from refundry.contracts.base import Name, OrderNumber, Record, ZendeskId
from refundry.contracts.codes import Operation, OperationReason, Reason, Rule, State
from refundry.contracts.envelope import Payload
from refundry.contracts.money import Money


class OperationDetails(Payload):
    operation_id: Name
    operation: Operation
    operator: Name | None = Field(description="Null when Refundry paused by itself.")
    reason: OperationReason
    order: OrderNumber | None = None
    ticket_id: ZendeskId | None = None

    @property
    def identity(self) -> str:
        return self.operation_id


class OperationAsked(OperationDetails):
    """An authenticated operator's command."""

    event_type = "refundry.operation_asked.v1"
    topic = topics.SIGNALS


class Spike(Record):
    """The last hour against the week before it."""

    count: int
    amount: Money
    week_count: int
    week_amount: Money


class Pause(Record):
    since: AwareDatetime
    operator: Name | None
    reason: OperationReason


class DailyUse(Record):
    used: Money
    limit: Money | None


class CaseSummary(Record):
    ticket_id: ZendeskId
    order: OrderNumber | None
    state: State
    reasons: tuple[Reason, ...]
    rule: Rule | None
    paid: Money | None = Field(description="Paid, or on its way.")


class OperationAnswered(Payload):
    """How the shop stands after an operator's command."""

    event_type = "refundry.operation_answered.v1"
    topic = topics.RECEIPTS

    operation_id: Name
    changed: bool
    pause: Pause | None
    policy_version: str
    today: tuple[DailyUse, ...]
    in_review: int
    cases: tuple[CaseSummary, ...] = Field(description="Those of the order or ticket named.")

    @property
    def identity(self) -> str:
        return self.operation_id
