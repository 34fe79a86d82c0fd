"""Plays one random order through the real decision and executor logic, beside the model."""

from datetime import timedelta
from random import Random

from refundry.contracts.decisions import CaseMoved
from refundry.contracts.personal_data import Mention, word_digests
from refundry.contracts.typed_amount import TypedAmount
from tests.account.shop import NUMBER, Shop, counts_of
from tests.builders import a_policy
from tests.decision.world import OWNER, World

POLICIES = [
    a_policy("retail", returns=returns, damage={"photo_over": "1000"}, not_eligible=otherwise)
    for otherwise in ("review", "rejected")
    for returns in ({}, {"fee": "5.00"}, {"fee": "9.00", "duties": "with_goods"})
]
FAULTS = ("damaged", "wrong_item", "missing_item")
CLAIM_BY_PLACE = {
    "unsent": {"intent": "cancel_items"},
    "lost": {"reason": "not_arrived"},
    "back": {"reason": "sent_back"},
    "delivered": {"reason": "damaged"},
}


class Play(World):
    """A customer, a shop's agents and a reviewer, who all act at random. `story` tells what."""

    def __init__(self, seed):
        self.random = Random(seed)
        super().__init__(self.random.choice(POLICIES))
        self.shop = Shop(self.random, lambda: self.now)
        self.model, self.failure_rate, self.wants_all = self.shop.model, 0.12, False
        self.changed = set()
        self.story = [
            self.shop.habits,
            self.policy.not_eligible,
            self.policy.returns,
            *self.model.items,
        ]
        self.story += [[(u.item.id, u.place) for u in self.model.units], self.shop.payments]
        self._publish()

    def _publish(self):
        self.sell(self.shop.record(), names={item.id: item.id for item in self.model.items})
        variants = self.shop.variants()
        self.stock(NUMBER, variants, {variant.id: variant.id.split("_")[1] for variant in variants})

    def decide(self, ticket):
        told = len(self.events)
        super().decide(ticket)
        for verdict in (e.verdict for e in self.events[told:] if isinstance(e, CaseMoved)):
            if verdict:
                amount = verdict.proposal and verdict.proposal.amount.minor
                parts = filter(None, [verdict.state, verdict.refusal, *verdict.reasons, amount])
                self.story.append(f"  #{ticket.case.ticket_id} {' '.join(map(str, parts))}")

    def _call_gateway(self, payout, step, gateway):
        if self.random.random() < self.failure_rate:
            self.story.append(f"  declined: {step.key[-1]}")
            payout.declined(step.key)
        elif step is payout.deed:
            payout.change_done(self.shop.make_change(payout.command, step.key).id)
        else:
            payout.reported(step.key, self.shop.add_refund(step.payment_id, step.amount, step.key))

    def _carry_out(self, payout):
        command, before = payout.command, len(self.model.gifts)
        parts = command.breakdown and command.breakdown.model_dump(mode="json")
        self.story.append(
            f"  => {command.action} {command.amount.minor} {counts_of(command.lines)} {parts}"
        )
        while not payout.status.resolved:
            self.execute(payout)
            self._publish()
        if paid := sum(s.amount.minor for s in payout.shares if s.status == "succeeded"):
            self.shop.paid_out(command, paid)
        self.model.check_latest(len(self.model.gifts) - before)
        if payout.change_is_done and command.action in ("cancel_items", "exchange"):
            assert command.case_id not in self.changed, "one request changed the order twice"
            self.changed.add(command.case_id)

    def settle(self):
        for _ in range(12):
            self._publish()
            for ticket in self.tickets:
                self.decide(ticket)
                self.deliver(ticket)
            for payout in self.payouts.values():
                if not payout.status.resolved:
                    self._carry_out(payout)
            if not (self.unreported or any(t.case.needs_deciding for t in self.tickets)):
                return
            while self.unreported:
                self.report(self.unreported.pop(0))
        raise AssertionError("the cases never come to rest")

    def ask(self, counts, place, **said):
        self.story.append(f"#{len(self.tickets) + 1} asks {counts} {said}")
        mentions = [Mention(words=word_digests(n), count=counts[n], on_form=True) for n in counts]
        if amount := said.pop("amount", None):
            said["amount"] = TypedAmount.read(f"{amount / 100:.2f}")
        ticket = self.open(order=NUMBER, mentions=mentions, remedy_on_form="remedy" in said, **said)
        self.shop.places_meant[ticket.case.id] = place
        self.settle()
        return ticket

    def go_on(self, ticket, *, types_less=False):
        """Has the customer agree to all and the reviewer approve all, while that moves the case."""
        for _ in range(6):
            case = ticket.case
            if case.question and case.question.lines:
                most = 0 if self.wants_all else len(case.question.lines)
                self.write(ticket, picks=(self.random.randint(0, most),))
            elif case.question and "variant_missing" in case.reasons:
                self.write(ticket, picks=(self.random.randint(1, len(case.question.options)),))
            elif case.question and "confirm_action" in case.reasons:
                self.write(ticket, phrase="yes")
            elif case.review and case.review.proposal:
                self._approve(ticket, case.review, types_less=types_less)
            else:
                return
            self.settle()
            if self.moves(ticket)[-1].verdict and self.moves(ticket)[-1].verdict.refusal:
                return

    def _approve(self, ticket, shown, *, types_less):
        """The reviewer never types more than the note proposes."""
        amount = shown.proposal.amount.minor
        if types_less and amount > 1:
            amount = self.random.randint(1, amount - 1)
        elif not shown.amount_required:
            amount = None
        if amount and "beyond_account" not in shown.proposal.waivers:
            self.story.append(f"  types {amount}")
            self.click(ticket, OWNER, "approve_amount", f"{amount / 100:.2f}")
        else:
            self.click(ticket, OWNER)

    def _some(self, *places):
        units = self.model.held(None, *places)
        return self.random.sample(units, self.random.randint(1, len(units))) if units else []

    def _named(self, *places):
        """Returns units to ask about. Some customers ask again for what they have had."""
        random, counts = self.random, self.model.count(self._some(*places))
        if not counts or random.random() < 0.2:
            counts = self.model.count(random.sample(self.model.units, 1) + self._some())
        return random.choice([counts] * 6 + [dict.fromkeys(counts), {}])

    def claim(self):
        random = self.random
        place = random.choice([unit.place for unit in self.model.units])
        said = dict(CLAIM_BY_PLACE[place])
        if place == "delivered":
            said["reason"] = random.choice([*FAULTS, "changed_mind", "changed_mind", "other", None])
        if place == "unsent":
            said["intent"] = random.choice(["cancel_items"] * 3 + ["cancel_order", "refund"])
        said |= random.choice(
            [{}] * 4
            + [{"remedy": "credit"}, {"intent": "reship"}, {"intent": "reship"}]
            + [{"amount": random.randint(100, 3000)}, {"share": random.choice([10, 33, 50])}]
        )
        ticket = self.ask(self._named(place), place, **said)
        if random.random() < 0.85:
            self.go_on(ticket, types_less=random.random() < 0.2)

    def exchange(self):
        units = self._some(self.random.choice(["unsent", "delivered"])) or self.model.units[:1]
        name, count = self.random.choice(list(self.model.count(units).items()))
        self.go_on(self.ask({name: count}, units[0].place, intent="exchange"))

    def send_back(self):
        promised = [
            unit for unit in self.model.held(None, "delivered") if unit.promised_in_exchange
        ]
        self._receive(
            promised if self.random.random() < 0.7 and promised else self._some("delivered")
        )

    def _receive(self, units):
        self.story.append(f"the shop receives {self.model.count(units)}")
        self.shop.receive(units)
        self.wait(hours=7)
        self.settle()

    def dispatch(self):
        units, place = self._some("unsent"), self.random.choice(["delivered"] * 3 + ["lost"])
        self.story.append(f"the shop sends {self.model.count(units)}: {place}")
        self.shop.dispatch(units, place)

    def by_hand(self):
        what = self.random.choice(["refund", "refund", "credit", "credit", "reship"])
        units = [u for u in self._some("delivered", "lost", "back") if not u.promised_in_exchange]
        units = units[:2] if what == "reship" or self.random.random() < 0.5 else []
        before = self.model.left
        if units or what != "reship":
            self.shop.by_hand(what, units)
        if given := before - self.model.left:
            self.story.append(f"by hand: {what} {given} {[(u.item.id, u.place) for u in units]}")

    def catch_up(self):
        """Has the customer and the reviewer go back to a case that they had left."""
        if left := [t for t in self.tickets if t.case.state in ("waiting", "in_review")]:
            self.go_on(self.random.choice(left))

    def take_steps(self):
        steps = [self.claim] * 6 + [self.exchange, self.send_back, self.by_hand] * 2
        for step in self.random.choices(
            [*steps, self.dispatch, self.catch_up], k=self.random.randint(1, 7)
        ):
            step()
            self.now += timedelta(minutes=1)
            self._publish()

    def claim_the_rest(self):
        """Claims every unit that is left, and then the rest, and has all of it approved."""
        self.story.append("-- the rest")
        self.failure_rate, self.wants_all = 0, True
        self._receive([u for u in self.model.held(None, "delivered") if u.promised_in_exchange])
        for ticket in self.tickets:
            self.go_on(ticket)
        for place, said in CLAIM_BY_PLACE.items():
            if counts := self.model.count(self.model.held(None, place)):
                ticket = self.ask(counts, place, **said)
                self.go_on(ticket)
                self._check_answered(ticket, place)
        if self.owed > 0:
            self.go_on(self.ask({}, "delivered", reason="other"))

    def _check_answered(self, ticket, place):
        if (unpaid := self.model.count(self.model.held(None, place))) and self.owed > 0:
            price = sum(self.model.item(name).at_most(count) for name, count in unpaid.items())
            if place == "back" and price <= self.policy.return_fee("USD").minor:
                return
            assert self.shop.unclear or self.model.at_least(unpaid) <= 0, f"{unpaid} is not given"
            origins = self.model.origins(unpaid)
            owed = self.model.left_of(origins) - self.model.unassigned - self.model.odd_cents
            assert owed <= 0 or self.reached_a_person(ticket), f"{unpaid} ended unpaid and unseen"

    def reached_a_person(self, ticket):
        return any(move.state == "in_review" for move in self.moves(ticket))

    @property
    def owed(self):
        """What is left, without the charges that the policy lets the shop keep."""
        in_cash = all(unit.ended in ("refunded", "cancelled") for unit in self.model.units)
        kept = ("duties", "fee") if in_cash else ("duties", "fee", "shipping")
        return self.model.left_besides(*kept) - self.model.odd_cents
