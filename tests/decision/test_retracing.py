"""Whatever life a case has had, an older copy of it can be brought up to its last transition."""

from dataclasses import replace
from datetime import timedelta

from hypothesis import settings
from hypothesis.stateful import rule

from refundry.admin.rebuild.disputes import follow
from refundry.contracts.disputes import DisputeMoved
from refundry.contracts.personal_data import PersonalData
from refundry.contracts.tickets import Click
from refundry.decision.domain.case import Case
from refundry.decision.domain.dispute import DisputeCase
from refundry.decision.domain.retracing import Arrival, Retraced, Retracer
from tests.builders import NOW, a_policy, an_order
from tests.decision import test_dispute, test_promises
from tests.decision.world import APPROVER, ZONE, World


class RecordedWorld(World):
    """It keeps what the topics would, and a backup."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.back_up()

    def back_up(self):
        self.heard = []
        self.backup = {t.case.id: (t.case, t.particulars) for t in self.tickets}

    def _step(self, ticket, step, *arguments):
        if arguments and not any(arrival.news is arguments[0] for arrival in self.heard):
            self.heard.append(Arrival(self.now, arguments[0]))
        super()._step(ticket, step, *arguments)

    def restored(self, ticket):
        """The case as the backup has it, and the transitions that it has lost."""
        new = Case(id=ticket.case.id, ticket_id=ticket.case.ticket_id), PersonalData()
        case, particulars = self.backup.get(ticket.case.id, new)
        news = tuple(arrival for arrival in self.heard if arrival.news.case_id == case.id)
        return Retraced(case, particulars, news), self.moves(ticket)[case.sequence :]

    @property
    def retracer(self):
        return Retracer({}, self.policy, ZONE, self.now)


def orders_of(case):
    return [(p.command, p.customer, p.asked_at, p.approved_by) for p in case.payouts]


class BackedUpShop(test_promises.Shop):
    kind_of_world = RecordedWorld

    @rule()
    def back_up(self):
        self.world.back_up()

    def teardown(self):
        for ticket in self.world.tickets:
            start, moves = self.world.restored(ticket)
            retraced = self.world.retracer.retrace(start, moves)
            assert retraced is not None
            salvaged = [self.world.retracer.salvage(start, moves)] if moves else []
            for case in (one.case for one in (retraced, *salvaged)):
                assert (case.sequence, case.state) == (ticket.case.sequence, ticket.case.state)
                assert orders_of(case) == orders_of(ticket.case)


class BackedUpRetailShop(BackedUpShop, test_promises.RetailShop):
    pass


TestRetailRetracing = BackedUpRetailShop.TestCase
TestRetailRetracing.settings = settings(max_examples=15, stateful_step_count=40, derandomize=True)
TestRetracing = BackedUpShop.TestCase
TestRetracing.settings = settings(max_examples=25, stateful_step_count=50, derandomize=True)


def approved_and_paid():
    world = RecordedWorld(a_policy())
    world.sell(an_order("400", id="ORD-1"))
    ticket = world.open(order="ORD-1")
    world.settle()
    world.click(ticket)
    world.settle()
    assert ticket.case.state == "completed"
    return world, ticket


def test_a_case_that_had_come_to_rest_is_rebuilt_to_the_letter():
    world, ticket = approved_and_paid()
    assert world.retracer.retrace(*world.restored(ticket)) == Retraced(
        ticket.case, ticket.particulars, ()
    )


def test_a_case_that_lacks_an_event_keeps_its_payout_and_goes_to_a_person():
    world, ticket = approved_and_paid()
    del world.heard[0]
    start, moves = world.restored(ticket)
    assert world.retracer.retrace(start, moves) is None
    before, ticket.case = ticket.case, world.retracer.salvage(start, moves).case
    assert ticket.case.payouts[0].result == before.payouts[0].result
    world.settle()
    assert (ticket.case.state, ticket.case.reasons[0]) == ("in_review", "restored")
    assert len(world.payouts) == 1


def test_a_dispute_remembers_its_pack_its_warning_and_its_response():
    facts = test_dispute.facts_for("fraudulent", an_order("90"))
    lived, rebuilt = DisputeCase(id="shop:dispute:du_1"), DisputeCase(id="shop:dispute:du_1")
    click = {"position": 2, "audit_id": 7, "at": NOW, "user_id": APPROVER, "answers": 1}
    accept = Click(**click, action="accept", by_independent_agent=True)
    for days, clicks in [(0, ()), (6, ()), (6, (accept,))]:
        at = NOW + timedelta(days=days)
        lived = replace(lived, ticket_id=5, clicks=clicks, last_audit_id=7 * len(clicks))
        update = test_dispute.turn(lived, facts, at)
        lived = update.case
        for moved in update.events:
            if type(moved) is DisputeMoved:
                rebuilt = follow(rebuilt, moved, at, Retracer({}, a_policy(), "UTC", at))
        assert rebuilt == lived
    assert (rebuilt.state, rebuilt.sequence, rebuilt.prompt) == ("executing", 3, 1)
