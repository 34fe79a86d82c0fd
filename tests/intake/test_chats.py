"""Messaging tickets, from the simulator through the connector, intake and the real rules."""

from datetime import UTC, datetime, timedelta

import pytest

from refundry.contracts.tickets import AgentActed, Message, Reading
from refundry.intake.domain.audits import MAX_COMMENT_CHARACTERS, AuditReader
from refundry.intake.domain.chats import Chat
from refundry.notifier.domain.updates import parts_of
from refundry.ports.helpdesk_chats import agents_messages_in_audits, is_chat
from refundry.runtime.config.settings import Zendesk
from refundry.sandbox.simulators.base import answer
from tests.builders import a_policy, an_order
from tests.decision.test_restoring import RecordedWorld
from tests.decision.world import WORDING
from tests.intake.test_real_mail import account  # noqa: F401

IDLE, EVER = timedelta(minutes=10), datetime.min.replace(tzinfo=UTC)


@pytest.fixture
def desk(account):  # noqa: F811
    account.messaging = account.helpdesk.messaging
    account.ticket = account.messaging.start("ana@example.com", "My mug is broken")
    return account


async def look(desk, minutes, audits_read=0, messages_read=0, since=EVER):
    """Returns the entries after so many minutes of silence, and the minutes to the next look."""
    history, own = await desk.client.history(desk.ticket.id), desk.zendesk.refundry.id
    messages = await desk.client.chat_messages(desk.ticket.id)
    reader = AuditReader(
        history, Zendesk(url="https://a.example", user_id=own, fields={"order": 1})
    )
    entries, now = list(reader.entries(audits_read)), messages[-1].at + timedelta(minutes=minutes)
    chat = Chat(history, messages, messages_read, own, now, IDLE)
    entries = chat.joined_to(entries, since, reader.safe) if chat.is_ready(entries) else entries
    return entries, chat.next_look and (chat.next_look - now) / timedelta(minutes=1)


async def test_a_session_is_read_as_one_doubted_message_once_it_has_gone_quiet(desk):
    desk.messaging.say(desk.ticket, "Card 4242 4242 4242 4242")
    assert await look(desk, 4) == ([], 6)
    (message,), wait = await look(desk, 10)
    assert message.text.startswith("My mug is broken\nCard ")
    assert (message.flagged, message.answers, message.chat_position, wait) == (True, None, 3, 10)
    assert "4242 4242" not in message.text
    assert await look(desk, 40, 1, 3) == ([], 40)
    assert await look(desk, 8 * 24 * 60, 1, 3) == ([], None)


async def test_an_audit_that_is_filled_in_later_and_a_transcript_repeat_nothing(desk):
    desk.messaging.end_session(desk.ticket)
    assert (await look(desk, 10, audits_read=1, messages_read=2))[0] == []


async def test_an_agents_message_takes_over_at_once_and_our_own_does_not(desk):
    desk.messaging.say(desk.ticket, "Is that right?", by=desk.zendesk.refundry)
    assert (await look(desk, 0))[0] == []
    desk.messaging.say(desk.ticket, "I will see to it", by=desk.helpdesk.outsider)
    (took_over, message), _ = await look(desk, 0)
    assert (took_over.agent_id, type(message)) == (desk.helpdesk.outsider.id, Message)
    assert await look(desk, 10, 1, 4) == ([], None)


async def test_only_a_mail_is_trusted_and_it_does_not_overtake_the_chat(desk):
    desk.messaging.say(desk.ticket, "Please", at=datetime.now(UTC) - timedelta(minutes=1))
    del desk.ticket.chat[:2]
    desk.helpdesk.reply(desk.ticket, "Yes")
    visitor = desk.zendesk.account.user("ana@example.com")
    desk.zendesk.account.change(desk.ticket, visitor, {"comment": {"body": "Do", "public": True}})
    said = [(entry.text, entry.flagged) for entry in (await look(desk, 0))[0]]
    assert said == [("Please", True), ("Yes", False), ("Do", True)]


async def test_a_long_chat_is_unread_and_an_old_a_solved_or_a_bots_one_is_left_alone(desk):
    for _ in range(120):
        desk.messaging.say(desk.ticket, "x" * (MAX_COMMENT_CHARACTERS // 110))
    assert [entry.text for entry in (await look(desk, 10))[0]] == [None]
    assert (await look(desk, 10, since=datetime.now(UTC) + IDLE))[0] == []
    desk.ticket.properties["support_type"] = "ai_agent"
    assert await look(desk, 10) == ([], 10)
    desk.ticket.properties |= {"support_type": "agent", "status": "solved"}
    assert await look(desk, 10) == ([], None)


@pytest.mark.parametrize(("status", "code"), [(403, "Forbidden"), (404, "InvalidEndpoint")])
async def test_without_the_log_the_audits_still_show_an_agent(desk, status, code):
    desk.messaging.say(desk.ticket, "I will see to it", by=desk.helpdesk.outsider)
    desk.messaging.end_session(desk.ticket)
    desk.ticket.via = {"channel": "a_new_one"}
    desk.zendesk.inject("GET .*/conversation_log", answer(status, {"error": code}))
    history = await desk.client.history(desk.ticket.id)
    assert (is_chat(history), await desk.client.chat_messages(desk.ticket.id)) == (True, None)
    assert [message.author for message in agents_messages_in_audits(history)] == ["agent"]
    assert not is_chat(await desk.client.history(desk.mail().id))


def a_chat(sender="ana"):
    world = RecordedWorld(a_policy("academy"))
    world.sell(order := an_order())
    ticket = world.open_chat(sender, intent="refund", order=order.id, reason="changed_mind")
    world.settle()
    return world, ticket


def test_a_yes_in_the_chat_moves_no_money_and_a_yes_by_email_does():
    world, ticket = a_chat()
    (asked,) = world.notices(ticket)
    assert [(part.kind, bool(part.mark.prompt)) for part in parts_of(asked)] == [
        ("note", False),
        ("reply", True),
    ]
    assert "**Proposal:** Refund" in WORDING.note(asked)
    world.chat(ticket, Reading, phrase="yes")
    world.settle()
    assert (ticket.case.state, len(world.notices(ticket)), world.payouts) == ("waiting", 2, {})
    for asked_about in ("confirm_identity", "confirm_action"):
        assert ticket.case.reasons == (asked_about,)
        world.write(ticket, "plain", phrase="yes")
        world.settle()
    assert (ticket.case.state, len(world.payouts)) == ("completed", 1)


def test_an_agents_chat_message_ends_a_waiting_case_though_no_audit_is_new():
    world, ticket = a_chat()
    world.chat(ticket, AgentActed, act="replied", agent_id=3)
    assert (ticket.case.state, *ticket.case.reasons) == ("closed", "agent_took_over")


def test_a_visitor_without_an_address_goes_to_a_person():
    _, ticket = a_chat(sender=None)
    assert (ticket.case.state, ticket.case.reasons[0]) == ("in_review", "no_email_address")


def test_a_restored_case_has_taken_in_as_much_of_the_chat_and_no_more():
    world, ticket = a_chat()
    before = ticket.case
    world.chat(ticket, Reading, phrase="never_mind")
    restored = world.restore(ticket)
    assert (restored.case.chat_through, restored.case.claim) == (1, before.claim)
    assert restored.inputs[-1].data.chat_through == 2
