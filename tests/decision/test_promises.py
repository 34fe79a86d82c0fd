"""Random tickets, replies, clicks, failures and days, with the promises checked after each."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from refundry.contracts.base import fingerprint
from refundry.contracts.codes import Action
from refundry.contracts.decisions import CaseMoved
from refundry.contracts.notices import Notice
from refundry.contracts.particulars import Address
from refundry.contracts.typed_amount import TypedAmount
from refundry.rules.days import day_of
from refundry.rules.verdict import decide
from tests.builders import a_policy, an_order, usd
from tests.decision.world import APPROVER, OUTSIDER, OWNER, ZONE, World

# Madrid's clocks go forward two days later.
START = datetime(2026, 3, 27, 21, tzinfo=UTC)
PER_DAY, PER_CUSTOMER = 20_000, 15_000
POLICY = a_policy(
    rules=["duplicate_charge", "withdrawal", "returned", "damaged", "service_failed"],
    actions=dict.fromkeys(Action, "auto"),
    offers=["redo", "half"],
    limits={
        "band_1": "100",
        "band_2": "100",
        "band_1_inclusive": True,
        "per_day": "200",
        "per_customer": "150",
        "repeat_customer": "allow",
    },
)
SERVED = {"fulfilment": "delivered", "fulfilled_at": START - timedelta(days=13)}
SALES = [
    ("ana", an_order("45", id="ORD-1", paid=START)),
    ("ana", an_order("120", ["70", "50"], id="ORD-2", paid=START - timedelta(days=6))),
    ("ben", an_order("60", ["60", "60"], id="ORD-3", paid=START)),
    ("ben", an_order("100", id="ORD-4", paid=START - timedelta(days=20), **SERVED)),
    ("cai", an_order("140", id="ORD-5", paid=START)),
    ("dee", an_order("1200", id="ORD-6", paid=START, **SERVED)),
]

pick = st.integers(0, 30)
rarely = st.sampled_from([False] * 5 + [True])
numbers = st.sampled_from([order.id for _, order in SALES])
amounts = st.sampled_from([None, None, "30", "140", "1100", "5000"])
gateways = st.sampled_from(
    ["succeeded", "succeeded", "pending", "declined", "expired", "lost_request", "lost_reply"]
)
wishes = st.sampled_from(
    [{"remedy": "refund"}] * 6
    + [{}, {"reason": "changed_mind"}, {"reason": "damaged"}]
    + [{"remedy": remedy, "remedy_on_form": True} for remedy in ("credit", "redo", "waive_fee")]
    + [{"intent": intent} for intent in ("cancel_order", "reship", "track_order", "refund_status")]
    + [{"intent": "change_address", "address": Address(line1="1 Elm", city="Ayr", country="GB")}]
)
with_tickets = precondition(lambda self: self.world.tickets)


def nth(items, index):
    items = list(items)
    return items[index % len(items)]


class Shop(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = World(POLICY, START)
        for payer, order in SALES:
            self.world.sell(order, payer)
        self.checked = 0
        self.ever_succeeded = set()
        # What the test itself sent, so that no check rests on the product's own account of it.
        self.said_yes, self.withdrew, self.doubted = set(), set(), set()
        self.sent_clicks, self.sent_keys = {}, set()

    @initialize(opened=st.lists(numbers, min_size=2, max_size=4))
    def begin(self, opened):
        for number in opened:
            self.world.open(
                self.world.payers[number], order=number, reason="service_failed", remedy="refund"
            )

    @rule(
        number=numbers,
        given=rarely,
        stranger=rarely,
        flagged=rarely,
        plain=rarely,
        amount=amounts,
        wish=wishes,
    )
    def ticket(self, number, given, stranger, flagged, plain, amount, wish):
        ticket = self.world.open(
            "eve" if stranger else self.world.payers[number],
            "plain" if plain else "form",
            order=None if given else number,
            flagged=flagged,
            amount=amount and TypedAmount.read(amount),
            **{"reason": "service_failed"} | wish,
        )
        self.doubted |= {ticket.case.id} if flagged else set()

    @with_tickets
    @rule(
        index=pick,
        phrase=st.sampled_from([None, "yes", "yes", "no", "thanks", "person", "never_mind"]),
        number=st.none() | numbers | st.just("ORD-404"),
        flagged=rarely,
    )
    def reply(self, index, phrase, number, flagged):
        ticket = nth(self.world.tickets, index)
        if phrase == "yes" and not flagged:
            self.said_yes.add(ticket.case.id)
        if ticket.case.state in ("undecided", "waiting"):
            (self.doubted.add if flagged else self.doubted.discard)(ticket.case.id)
            self.withdrew |= {ticket.case.id} if phrase == "never_mind" else set()
        self.world.write(ticket, phrase=phrase, order=number, flagged=flagged)

    @with_tickets
    @rule(
        index=pick,
        user=st.sampled_from([APPROVER, APPROVER, OWNER, OUTSIDER]),
        rejects=rarely,
        amount=amounts,
        stale=rarely,
        own=rarely,
    )
    def click(self, index, user, rejects, amount, stale, own):
        in_review = [t for t in self.world.tickets if t.case.state == "in_review"]
        ticket = nth(in_review or self.world.tickets, index)
        more = {"by_independent_agent": not own, "answers": 0 if stale else ticket.proposal}
        self.world.click(ticket, user, "reject" if rejects else "approve", amount, **more)
        self.sent_clicks[ticket.case.id, ticket.position] = (amount, not (stale or own or rejects))
        if index % 2:
            self.world.decide(ticket)

    @with_tickets
    @rule(index=pick, did=st.sampled_from(["replied", "solved"]))
    def agent(self, index, did):
        self.world.agent(nth(self.world.tickets, index), did)

    @with_tickets
    @rule(index=pick, shop_down=rarely, ticket_lost=rarely)
    def decide_one(self, index, shop_down, ticket_lost):
        ticket = nth(self.world.tickets, index)
        self.world.shop_down = shop_down
        self.world.decide(ticket)
        self.world.shop_down = False
        self.world.deliver(ticket, "undeliverable" if ticket_lost else "delivered")

    @rule()
    def decide_all(self):
        for ticket in self.world.tickets:
            self.world.decide(ticket)
            self.world.deliver(ticket)

    @precondition(lambda self: self.world.payouts)
    @rule(index=pick, gateway=gateways)
    def execute(self, index, gateway):
        self.world.execute(nth(self.world.payouts.values(), index), gateway)

    @precondition(lambda self: self.world.unheard)
    @rule(index=pick)
    def hear_an_outcome_out_of_order_and_again_later(self, index):
        self.world.learn(nth(self.world.unheard, index))

    @rule(gateway=gateways)
    def everything_catches_up(self, gateway):
        self.world.settle(gateway)

    @rule(number=numbers, index=pick, status=st.sampled_from(["succeeded", "failed"]))
    def provider_ends_a_refund(self, number, index, status):
        if standing := self.world.orders[number].standing_refunds:
            self.world.end_refund(number, nth(standing, index), status)

    @rule(number=numbers, event=st.sampled_from(["by_hand", "open", "won"]))
    def order_changes(self, number, event):
        order = self.world.orders[number]
        if event != "by_hand":
            self.world.change(number, dispute=event)
        elif usd("10") <= order.left_on(order.settled[0]):
            self.world.refund(number, order.settled[0].id, usd("10"))

    @rule(paused=rarely)
    def operator(self, paused):
        self.world.paused = paused

    @rule(minutes=st.sampled_from([11, 130, 24 * 60, 4 * 24 * 60]))
    def time_passes(self, minutes):
        self.world.wait(minutes=minutes)

    @invariant()
    def nothing_is_paid_twice_or_beyond_what_was_taken(self):
        for order in self.world.orders.values():
            keys = [refund.key for refund in order.refunds if refund.key]
            assert len(keys) == len(set(keys))
            for payment in order.settled:
                back = [
                    r.amount.minor for r in order.standing_refunds if r.payment_id == payment.id
                ]
                assert sum(back) <= payment.amount.minor

    @invariant()
    def what_the_system_paid_alone_is_within_its_limits(self):
        """Counted from the provider's records."""
        alone = {
            payout.command.payout_id: payout.command
            for ticket in self.world.tickets
            for payout in ticket.case.payouts
            if payout.approved_by is None
        }
        by_day, by_customer = Counter(), Counter()
        for number, order in self.world.orders.items():
            ours = [
                (r, alone[p]) for r in order.refunds if (p := (r.key or "").split(".")[0]) in alone
            ]
            remedies = {
                d.key.split(".")[0] for d in order.deeds if d.action in ("redo", "credit", "reship")
            }
            assert len({command.payout_id for _, command in ours} | (remedies & alone.keys())) <= 1
            for refund, command in ours:
                if refund.status != "failed":
                    by_day[day_of(command.issued_at, ZONE)] += refund.amount.minor
                    by_customer[self.world.payers[number]] += refund.amount.minor
        assert max(by_day.values(), default=0) <= PER_DAY
        if self.world.now - START < timedelta(days=89):
            assert max(by_customer.values(), default=0) <= PER_CUSTOMER

    @invariant()
    def nothing_is_sent_once_the_order_has_changed(self):
        for payout in self.world.payouts.values():
            order, keys = self.world.orders[payout.command.order], {s.key for s in payout.shares}
            for place, refund in enumerate(order.refunds):
                if refund.key in keys - self.sent_keys:
                    self.sent_keys.add(refund.key)
                    before = {
                        r.id
                        for r in order.refunds[:place]
                        if r.status != "failed" and r.key not in keys
                    }
                    assert before == set(payout.command.refunds_seen)
                    assert order.dispute != "open"

    @invariant()
    def no_case_is_silent_or_ownerless(self):
        for ticket in self.world.tickets:
            case, told = ticket.case, self.world.notices(ticket)
            if case.state in ("completed", "rejected"):
                assert any(n.state == case.state and n.reply for n in told)
            elif case.state != "closed":
                assert case.needs_deciding or case.next_alarm
            failed = any(payout.result.status == "failed" for payout in case.payouts)
            if failed and not (case.needs_deciding or case.payout_in_flight):
                assert any(notice.reply == "payout_failed" for notice in told)

    @invariant()
    def every_new_event_keeps_the_promises(self):
        for order in self.world.orders.values():
            self.ever_succeeded |= {r.id for r in order.refunds if r.status == "succeeded"}
        for event in self.world.events[self.checked :]:
            if isinstance(event, CaseMoved):
                self._is_evidence(event)
                if event.payout_id:
                    self._had_authority(event)
            elif isinstance(event, Notice) and event.reply == "done":
                assert {s.provider_id for s in event.facts.payout.shares} <= self.ever_succeeded
        self.checked = len(self.world.events)

    def _is_evidence(self, move):
        moves = self.world.moves(self.world.tickets[move.ticket_id - 1])
        assert moves[move.sequence - 1] is move
        assert move.previous == (
            moves[move.sequence - 2].state if move.sequence > 1 else "undecided"
        )
        published = CaseMoved.model_validate_json(move.model_dump_json())
        assert fingerprint(published.facts) == move.facts_fingerprint
        assert move.verdict is None or decide(published.facts, POLICY) == move.verdict

    def _had_authority(self, move):
        facts, proposal = move.facts, move.verdict.proposal
        ticket, amount = self.world.tickets[move.ticket_id - 1], proposal.amount
        assert facts.order.dispute != "open"
        assert not facts.usage.paused
        if move.trigger == "click":
            self._is_what_was_approved(move, ticket)
            return
        assert ticket.sender == self.world.payers[facts.order.id]
        assert move.case_id not in self.doubted | self.withdrew
        must_agree = proposal.action in ("cancel_order", "change_address")
        assert (facts.claim.chosen_on_form and not must_agree) or move.case_id in self.said_yes
        assert move.rule or proposal.action not in ("refund", "credit", "redo", "waive_fee")
        assert amount <= usd("100")
        assert not (amount and facts.order.standing_refunds)

    def _is_what_was_approved(self, move, ticket):
        click, amount = move.facts.review.click, move.verdict.proposal.amount
        typed, valid = self.sent_clicks[move.case_id, click.position]
        shown = self.world.moves(ticket)[click.answers - 1]
        assert valid
        assert amount == (usd(typed) if typed else shown.verdict.proposal.amount)
        assert shown.facts.order == move.facts.order
        over_the_day = amount and move.facts.usage.today.minor + amount.minor > PER_DAY
        only_the_owner = amount > usd("100") or over_the_day
        assert move.agent_id in ([OWNER] if only_the_owner else [APPROVER, OWNER])


TestPromises = Shop.TestCase
TestPromises.settings = settings(max_examples=200, stateful_step_count=50)
