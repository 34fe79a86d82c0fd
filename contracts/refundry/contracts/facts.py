"""All that a decision rests on, and what it comes to. Enough to derive it again years later."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, Field

from refundry.contracts.base import OrderNumber, Record, Reference
from refundry.contracts.codes import ClaimReason, Intent, Reason, Refusal, Remedy, Role, Rule, State
from refundry.contracts.money import Money
from refundry.contracts.orders import Fulfilment, Order, Refund
from refundry.contracts.payouts import PayoutResult, Share
from refundry.contracts.tickets import Click
from refundry.contracts.typed_amount import TypedAmount


class Claim(Record):
    """What the customer wants, gathered over the conversation."""

    intent: Intent
    chosen_on_form: bool
    first_asked_at: AwareDatetime
    last_asked_at: AwareDatetime
    audit_id: int = Field(description="The Zendesk audit of the first request.")
    sender: str | None = Field(default=None, description="The requester's random customer id.")
    verified: bool = Field(default=False, description="Zendesk did not doubt the latest message.")
    order: OrderNumber | None = None
    reason: ClaimReason | None = None
    amount: TypedAmount | None = None
    remedy: Remedy | None = None
    confirmed: Money | None = Field(default=None, description="The refund they said yes to.")
    asked_for: tuple[Reason, ...] = Field(default=(), description="Our questions so far.")
    hold: Reason | None = Field(default=None, description="Why a person must see this case.")


class PastPayout(Record):
    """One of Refundry's own payouts that was not voided."""

    id: Reference
    case_id: str
    order: OrderNumber
    amount: Money = Field(description="What still counts: failed shares are released.")
    at: AwareDatetime
    resolved: bool


class Usage(Record):
    """What the limits stood at, read under the lock that reserves them."""

    payouts: tuple[PastPayout, ...] = Field(
        default=(), description="Those of this ticket, this order and, lately, this customer."
    )
    today: Money = Field(description="Reserved or paid by the shop today, in this currency.")
    order_reset_at: AwareDatetime | None = None
    open_complaint: bool = False
    paused: bool = False
    pause_sequence: int = Field(default=0, description="Of the latest pause or resumption.")


class Proof(Record):
    """The three questions that every payout answers: paid, delivered, first."""

    paid: tuple[Share, ...]
    delivered: Fulfilment
    delivered_at: AwareDatetime | None
    first: bool


class Proposal(Record):
    """An exact payout, and all that stands between it and being paid."""

    amount: Money
    rule: Rule | None = Field(description="Null for an exception, which only a person grants.")
    band: int | None = Field(description="Null where no limits are set for the currency.")
    gates: tuple[Reason, ...]
    waivers: tuple[Reason, ...] = Field(description="What an approval sets aside, with a reason.")
    proof: Proof


class Screen(Record):
    """What the latest review note showed. A click answers this and nothing else."""

    prompt: int
    order: Order | None
    proposal: Proposal | None
    amount_required: bool = False


class Review(Record):
    click: Click
    role: Role | None
    screen: Screen | None


class RuleCheck(Record):
    """The outside check's answer about one amount."""

    amount: Money
    answer: Literal["allowed", "forbidden", "unanswered"]


LookupResult = Literal["skipped", "found", "not_found", "out_of_reach", "unclear", "unavailable"]


class Facts(Record):
    case_id: str
    now: AwareDatetime
    time_zone: str
    shadow: bool = False
    claim: Claim
    lookup: LookupResult = "skipped"
    order: Order | None = None
    payer: str | None = Field(default=None, description="The payer's random customer id.")
    other_refunds: tuple[Refund, ...] = Field(
        default=(), description="On the payer's other orders, as the shop reports them."
    )
    usage: Usage | None = None
    review: Review | None = None
    rule_check: RuleCheck | None = None
    payout: PayoutResult | None = Field(default=None, description="The latest payout result.")

    @property
    def asked_at(self) -> datetime:
        """The moment at which windows are judged."""
        return self.claim.first_asked_at


class Verdict(Record):
    """What the rules make of the facts. With a refusal, the case stays where it was."""

    state: State
    reasons: tuple[Reason, ...] = ()
    proposal: Proposal | None = None
    refusal: Refusal | None = None
