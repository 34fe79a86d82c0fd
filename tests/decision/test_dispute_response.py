"""A dispute is answered once, and counts as answered only when the provider shows it."""

from dataclasses import replace
from datetime import timedelta

import pytest

from refundry.contracts.disputes import ResponseEnded, ResponseOrdered
from refundry.contracts.tickets import Click, DisputeAttachment
from refundry.decision.domain.dispute import DisputeCase, next_alarm
from refundry.decision.domain.dispute_update import DisputeUpdate, on_dispute_read
from tests.builders import NOW, a_policy, an_order
from tests.decision.test_dispute import facts_for
from tests.decision.world import APPROVER, REVIEWERS


def a_paper(kind, **more):
    return DisputeAttachment(
        kind=kind, audit_id=1, attachment_id=1, sha256="a" * 64, size=5, **more
    )


PACK, DRAFT = a_paper("pack"), a_paper("response")


class Story:
    def __init__(self, **dispute):
        self.case, self.now = DisputeCase(id="shop:dispute:du_1", ticket_id=5), NOW
        self.dispute, self.events = dispute, []
        self.look()

    def look(self, *, fresh=True, order_unread=False, **changes):
        self.dispute |= changes
        facts = facts_for("general", an_order("90"), **self.dispute)
        facts = facts.model_copy(update={"order_unread": order_unread})
        update = DisputeUpdate(
            self.case, facts, a_policy(), REVIEWERS, "UTC", self.now, fresh=fresh
        )
        update = on_dispute_read(update)
        self.events += update.events
        self.case, self.alarm = update.case, next_alarm(update.case, a_policy(), self.now)
        return (self.case.state, *self.case.reasons)

    def wait(self, **reading):
        self.now = self.alarm
        return self.look(**reading)

    def click(self, action="submit", papers=(PACK, DRAFT), **reading):
        who = {"user_id": APPROVER, "by_independent_agent": True, "answers": self.case.prompt}
        click = Click(position=2, audit_id=9, at=self.now, action=action, papers=papers, **who)
        self.case = replace(self.case, clicks=(click,))
        seen = len(self.events)
        self.look(**reading)
        return self.events[seen].refusal

    def end(self, result, **changes):
        ending = ResponseEnded(**dict(self.commands[-1]), result=result)
        self.case = replace(self.case, ending=ending)
        return self.look(**changes)

    @property
    def commands(self):
        return [event for event in self.events if isinstance(event, ResponseOrdered)]


@pytest.mark.parametrize("result", ["unknown", "done"])
def test_a_response_that_the_provider_never_shows_may_be_sent_again_but_not_at_once(result):
    story = Story()
    story.click()
    assert story.end(result)[0] != "completed"
    assert story.click() is not None
    assert story.wait() == ("in_review", "response_not_received")
    assert (story.click(), len(story.commands)) == (None, 2)


@pytest.mark.parametrize("reading", [{"fresh": False}, {"unread": ["evidence"]}])
def test_only_a_full_and_fresh_read_proves_that_nothing_was_submitted(reading):
    story = Story()
    story.click()
    story.end("unknown")
    assert story.wait(**reading) == ("in_review", "response_unknown")


def test_a_submission_that_lands_late_completes_the_case():
    story = Story()
    story.click()
    story.end("unknown")
    assert story.wait(submissions=1) == ("completed", "evidence_submitted")


def test_no_second_response_is_ordered_while_the_executor_may_still_send_the_first():
    story = Story()
    story.click()
    assert story.wait() == ("in_review", "response_unknown")
    story.wait()
    assert story.click() == "payout_unresolved"
    first, repeated = story.commands
    assert repeated == first


def test_an_inquiry_that_escalates_while_it_is_being_answered_is_opened_again():
    story = Story(inquiry=True)
    story.click()
    story.look(inquiry=False, submissions=1, due_at=NOW + timedelta(days=20))
    assert story.end("done") == ("in_review", "dispute_opened")
    assert story.click() is None


def test_accepting_is_complete_at_once_where_the_provider_cannot_be_told():
    story = Story(can_concede=False)
    story.click("accept")
    assert (story.end("done"), story.alarm) == (("completed", "dispute_accepted"), None)


@pytest.mark.parametrize(
    ("files", "refusal"),
    [
        ([{"label": "receipt"}, {"label": "refund_policy"}], None),
        ([{"label": None}], "papers_unfit"),
        ([{"label": "receipt"}, {"label": "receipt"}], "papers_unfit"),
        ([{"label": "receipt", "fit": False}], "papers_unfit"),
    ],
)
def test_an_added_file_needs_a_label_of_its_own_and_a_type_that_banks_take(files, refusal):
    papers = (PACK, DRAFT, *(a_paper("file", **file) for file in files))
    assert Story().click(papers=papers) == refusal
    assert Story(takes_files=False).click(papers=papers) is None


def test_a_redacted_pack_sends_nothing_and_is_replaced():
    story = Story()
    assert story.click(papers=(DRAFT,)) == "papers_unfit"
    assert (story.case.reasons, story.case.prompt) == (("pack_redacted",), story.case.sequence)


def test_an_outage_of_the_shop_does_not_stop_a_response():
    assert Story().click(order_unread=True) is None


def test_a_pack_made_during_an_outage_is_replaced_when_it_ends():
    story = Story()
    story.look(order_unread=True, due_at=NOW + timedelta(days=20))
    partial = story.case.prompt
    story.look()
    assert story.case.prompt > partial
