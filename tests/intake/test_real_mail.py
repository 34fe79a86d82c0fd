"""Zendesk's recorded answers and the simulator's, through the connector and intake."""

import base64
import json
from contextlib import AsyncExitStack
from datetime import timedelta

import pytest
from markupsafe import escape
from pydantic import SecretStr

from refundry.connectors.http import Http
from refundry.connectors.login import FixedLogin
from refundry.connectors.zendesk.client import ZendeskClient
from refundry.intake.domain.audits import AuditReader
from refundry.intake.jobs.photos import MOST_PHOTO_BYTES, MOST_PHOTOS, with_photos
from refundry.ports.errors import Unavailable
from refundry.ports.helpdesk import UpdateRefused
from refundry.runtime.config.fingerprints import Fingerprints
from refundry.runtime.config.settings import Settings, Zendesk
from refundry.sandbox.helpdesk_ui.tickets import TicketView
from refundry.sandbox.simulators.base import Hold, answer
from refundry.sandbox.simulators.zendesk import comments
from refundry.sandbox.simulators.zendesk.account import SimulatedTicket, SimulatedUser
from refundry.sandbox.simulators.zendesk.api import SimulatedZendesk
from refundry.sandbox.simulators.zendesk.brand import INLINE_PHOTO, PHOTO, SimulatedBrand

MAILS = ("first", "reply-flag15", "thanks-flag15")
LIST_COMMENTS = "GET .*/comments"
LOGO = INLINE_PHOTO | {"file_name": "image001.png", "width": 180, "height": 60, "size": 4000}
DOWNLOAD = "GET /attachments/.*"
KEYS = Fingerprints(Settings.model_construct(fingerprint_key=SecretStr("k" * 32)))


class Account:
    def __init__(self, zendesk, client):
        self.zendesk, self.client, self.helpdesk = zendesk, client, SimulatedBrand(zendesk, "shop")

    def mail(self, text="Hello", **details):
        return self.helpdesk.submit("ana.lima@example.com", text, form=None, **details)

    async def messages(self, ticket, *, may_retry=True):
        history = await self.client.history(ticket.id)
        own = {"user_id": self.zendesk.refundry.id, "fields": dict(self.zendesk.account.fields)}
        settings = Zendesk(url="https://help.example", **own)
        entries = list(AuditReader(history, settings).entries(after=0))
        return await with_photos(entries, history, self.client, KEYS, may_retry=may_retry)

    async def update(self, ticket, **changes):
        return await self.client.update((await self.client.history(ticket.id)).ticket, changes)

    async def get(self, path):
        return json.loads((await self.client.get(path)).body)


@pytest.fixture
async def account():
    async with AsyncExitStack() as resources:
        zendesk = await resources.enter_async_context(SimulatedZendesk())
        http = await resources.enter_async_context(Http("Zendesk", timedelta(seconds=10)))
        pair = f"{zendesk.refundry.email}/token:{zendesk.api_token}"
        login = FixedLogin(f"Basic {base64.b64encode(pair.encode()).decode()}")
        yield Account(zendesk, ZendeskClient(zendesk.url, http, login))


@pytest.fixture
def recorded(outside):
    return lambda name: json.loads(outside(f"recorded/zendesk/{name}.json").read_text())


async def test_a_mail_and_its_reply_reach_intake_as_they_were_written(account):
    ticket = account.mail("Mugs & <b>jugs</b>\n\nAna\nBuyer")
    account.helpdesk.reply(ticket, "Yes\n\nAna\nBuyer")
    first, reply = await account.messages(ticket)
    assert (
        "Mugs &amp; &lt;b&gt;jugs&lt;/b&gt; \n &nbsp;"
        in ticket.audits[0]["events"][0]["plain_body"]
    )
    assert ticket.audits[1]["metadata"]["flags"] == [15]
    assert first.text.split() == ["Mugs", "&", "<b>jugs</b>", "Ana", "Buyer"]
    assert (reply.flagged, reply.author, reply.repeated_lines) == (False, "Ana Lima", 2)


@pytest.mark.parametrize(
    ("files", "photos", "more_calls"),
    [
        ([], 0, 0),
        ([PHOTO], 1, 0),
        ([PHOTO, INLINE_PHOTO], 2, 1),
        ([LOGO], 0, 1),
        ([LOGO, INLINE_PHOTO], 1, 1),
    ],
)
async def test_a_pasted_photo_counts_and_is_looked_for_only_if_there_may_be_one(
    account, files, photos, more_calls
):
    ticket = account.mail()
    account.helpdesk.reply(ticket, "Here it is", attachments=files)
    assert [message.photos for message in await account.messages(ticket)] == [0, photos]
    assert len(account.zendesk.calls_to(LIST_COMMENTS)) == more_calls
    listed = (await account.get(f"/tickets/{ticket.id}/comments"))["comments"]
    assert not any(file["inline"] for comment in listed for file in comment["attachments"])


async def test_a_photo_is_known_by_its_content_and_a_logo_is_not_fetched(account):
    same = {"content": b"a cracked mug"}
    ticket = account.mail(attachments=[PHOTO | same, LOGO])
    for file in (INLINE_PHOTO | same, PHOTO):
        account.helpdesk.reply(ticket, "Again", attachments=[file, LOGO])
    attached, pasted, other = messages = await account.messages(ticket)
    assert attached.photo_fingerprints == pasted.photo_fingerprints != other.photo_fingerprints
    assert [(len(m.photo_fingerprints), m.photo_unchecked) for m in messages] == [(1, False)] * 3
    assert len(account.zendesk.calls_to(DOWNLOAD)) == 3


@pytest.mark.parametrize(
    ("files", "fetched"),
    [([PHOTO | {"size": MOST_PHOTO_BYTES + 1}], 0), ([PHOTO] * (MOST_PHOTOS + 1), MOST_PHOTOS)],
)
async def test_a_photo_beyond_the_limits_is_passed_on_as_unchecked(account, files, fetched):
    (message,) = await account.messages(account.mail(attachments=files))
    assert (message.photos, message.photo_unchecked) == (len(files), True)
    assert len(account.zendesk.calls_to(DOWNLOAD)) == len(message.photo_fingerprints) == fetched


async def test_a_failed_download_is_tried_again_and_at_last_is_unchecked(account):
    ticket = account.mail(attachments=[PHOTO, PHOTO])
    account.zendesk.inject(DOWNLOAD, answer(503), times=2)
    with pytest.raises(Unavailable):
        await account.messages(ticket)
    (message,) = await account.messages(ticket, may_retry=False)
    assert (message.photos, len(message.photo_fingerprints), message.photo_unchecked) == (
        2,
        1,
        True,
    )


async def test_a_download_that_hangs_does_not_hold_the_ticket(account, monkeypatch):
    monkeypatch.setattr("refundry.intake.jobs.photos._DOWNLOADS_TIMEOUT_S", 0.1)
    account.zendesk.inject(DOWNLOAD, hold := Hold())
    (message,) = await account.messages(account.mail(attachments=[PHOTO]))
    hold.release.set()
    assert (message.photo_fingerprints, message.photo_unchecked) == ((), True)


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        ({"body": "One\n\n\nTwo {{ticket.title}}"}, "One\nTwo"),
        ({"html_body": "<p>One<br>1 &lt; 2 &amp; *3*</p><p>Two</p>"}, "One\n1 < 2 & *3*\n\nTwo"),
        ({"html_body": "<p>Pick:</p><ol><li>Mug</li><li>Jug</li></ol>"}, "Pick:\n\n1. Mug\n2. Jug"),
        ({"html_body": '<p onclick="x()">One<img src="x"><script></script></p>'}, "One"),
    ],
)
async def test_paragraphs_survive_only_in_html_and_nothing_in_it_can_run(account, sent, shown):
    ticket = account.mail()
    audit = await account.update(ticket, comment=sent | {"public": True})
    assert [reply.strip() for reply in account.helpdesk.replies(ticket)] == [shown]
    assert not any(word in audit.comment.html_body for word in ("onclick", "<img", "<script"))


async def test_the_helpdesk_page_keeps_paragraphs_and_shows_typed_markup_as_text(account):
    typed = "<script>alert(1)</script> &amp; **bold**\nAna\n\nPS {{ 7*7 }}"
    ticket = account.mail(typed, attachments=[INLINE_PHOTO])
    await account.update(ticket, comment={"html_body": "<p>1 &lt; 2</p><p>Bye</p>", "public": True})
    theirs, ours = TicketView(ticket, None, account.zendesk).timeline()
    assert (escape(theirs.body), len(theirs.files)) == (escape(typed), 1)
    assert "<p>1 &lt; 2</p><p>Bye</p>" in escape(ours.body)


async def test_a_priority_is_kept_and_a_wrong_one_or_too_much_metadata_is_refused(account):
    ticket = account.mail()
    await account.update(ticket, priority="urgent", metadata={"key": "x" * 1000})
    for wrong in ({"priority": "asap"}, {"priority": "low", "metadata": {"key": "x" * 1024}}):
        with pytest.raises(UpdateRefused):
            await account.update(ticket, **wrong)
    assert (await account.get(f"/tickets/{ticket.id}"))["ticket"]["priority"] == "urgent"


async def test_recorded_mails_are_trusted_unescaped_and_their_signature_is_found(account, recorded):
    real, mails = (
        recorded("email-ticket")["ticket"],
        [recorded(f"email-comment-{m}") for m in MAILS],
    )
    ticket = SimulatedTicket(real["id"], real["via"], real, updated_at=real["updated_at"])
    # They were recorded as comments, which hold all that their audits would.
    of_audit = ("author_id", "via", "created_at", "metadata")
    ticket.audits = [
        {key: mail[key] for key in of_audit}
        | {"id": mail["audit_id"], "events": [{k: mail[k] for k in mail.keys() - of_audit[1:]}]}
        for mail in mails
    ]
    account.zendesk.account.tickets[ticket.id] = ticket
    account.zendesk.account.users[real["requester_id"]] = SimulatedUser(
        real["requester_id"], "a@b.example"
    )

    messages = await account.messages(ticket)
    assert [(m.flagged, m.automatic, m.photos) for m in messages] == [(False, False, 0)] * 3
    assert not any("&nbsp;" in message.text for message in messages)
    for message in messages[1:]:
        lines = [line for line in message.text.split("\n") if line.strip()]
        assert len(lines) - message.repeated_lines == 1


def shape(value):
    """Its keys and types, without the values."""
    if isinstance(value, dict):
        return {key: shape(member) for key, member in value.items()}
    return type(value)


async def test_the_simulator_answers_in_the_recorded_shapes(account, recorded):
    ticket = account.mail(attachments=[LOGO])
    account.helpdesk.reply(ticket, "Yes")
    listed = (await account.get(f"/tickets/{ticket.id}/comments"))["comments"]
    for ours, name in zip(listed, MAILS, strict=False):
        real = recorded(f"email-comment-{name}")
        # The mail's own ids and its copies are not simulated.
        real["metadata"]["system"].clear()
        del real["via"]["source"]["to"]["email_ccs"]
        assert shape(ours) == shape(real)
        assert (ours["metadata"], ours["attachments"]) == (real["metadata"], real["attachments"])

    real = recorded("email-ticket")["ticket"]
    ours = (await account.get(f"/tickets/{ticket.id}"))["ticket"]
    set_in_both = [key for key in ours if ours[key] and key != "via"]
    assert "ticket_form_id" in set_in_both
    assert [shape(ours[key]) for key in set_in_both] == [shape(real[key]) for key in set_in_both]

    await account.update(ticket, subject="Another")
    real = recorded("ticket-update")["body"]["audit"]
    real["metadata"]["system"].clear()
    assert shape(ticket.audits[-1]) == shape(real)
    assert shape(ticket.audits[-1]["events"][0]) == shape(real["events"][0])


def test_the_simulator_derives_plain_bodies_as_zendesk_did(recorded):
    audits = recorded("audits-sample")["body"]["audits"]
    real = [event for audit in audits for event in audit["events"] if event["type"] == "Comment"]
    real += [recorded(f"email-comment-{name}") for name in MAILS]
    for comment in real:
        assert comments.plain_body(comment["html_body"]) == comment["plain_body"]
