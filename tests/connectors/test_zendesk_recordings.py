"""Every recording of Zendesk, served as it was recorded, through the connector."""

import json
from contextlib import AsyncExitStack
from datetime import timedelta

import pytest
from aiohttp import web

from refundry.admin.zendesk.desired_state import DesiredObject
from refundry.admin.zendesk.drift import corrections
from refundry.connectors.http import Http
from refundry.connectors.login import FixedLogin
from refundry.connectors.zendesk.client import ZendeskClient
from refundry.connectors.zendesk.configuration import ZendeskConfiguration
from refundry.intake.domain.audits import AuditReader
from refundry.intake.domain.photos import is_photo
from refundry.ports.helpdesk_chats import is_chat
from refundry.ports.helpdesk_records import Ticket
from refundry.runtime.config.settings import Zendesk
from refundry.sandbox.simulators.base import Simulator, answer

SETTINGS = Zendesk(url="https://help.example", user_id=1, fields={"order": 1})


class Replay:
    def __init__(self, folder, server, client):
        self.folder, self.server, self.client = folder, server, client

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def serve(self, recording):
        """Answers the recorded method and path once, with the recorded status and headers."""
        request = recording["request"]
        path = request["url"].partition(".com")[2].partition(".json")[0]

        async def recorded(_request, _proceed):
            body = json.dumps(recording["body"]).encode()
            return web.Response(body=body, status=recording["status"], headers=recording["headers"])

        self.server.inject(f"{request['method']} {path}", recorded)

    async def history(self, ticket, audits):
        """Reads a ticket as an account without side-loads gives it."""
        self.server.inject("GET .*/audits", answer(200, {"audits": audits}), times=2)
        self.server.inject(f"GET /api/v2/tickets/{ticket['id']}", answer(200, {"ticket": ticket}))
        return await self.client.history(ticket["id"])


async def an_update(replay, recording):
    replay.serve(recording)
    ticket = Ticket.model_validate(recording["body"]["ticket"])
    audit = await replay.client.update(ticket, {"subject": ticket.subject})
    assert [(e.field_name, e.value) for e in audit.events] == [("subject", ticket.subject)]
    assert replay.client.limits.updates_per_minute == 20


async def an_upload(replay, recording):
    replay.serve(recording)
    token = await replay.client.upload("README.md", "text/plain", b"A")
    assert token == recording["body"]["upload"]["token"]


async def a_created_object(replay, recording):
    replay.serve(recording)
    ((kind, sent),) = recording["request"]["body"].items()
    if "all" in sent:
        sent["conditions"] = {"all": sent.pop("all"), "any": []}
    made = await ZendeskConfiguration(replay.client).create(kind, sent)
    assert corrections(DesiredObject(kind, sent["title"], sent | {"active": True}), made) == {}


async def audits(replay, recording):
    listed = recording["body"]["audits"]
    ticket = replay.read("ticket-update.json")["body"]["ticket"]
    author = listed[0]["events"][0]["author_id"]
    history = await replay.history(ticket | {"requester_id": author}, listed)
    (message,) = AuditReader(history, SETTINGS).entries(after=0)
    # Zendesk made this sample in the customer's name.
    assert (len(history.audits), message.text[:9], message.flagged) == (3, "Hi there,", True)


async def a_ticket(replay, recording):
    history = await replay.history(recording["ticket"], [])
    read = history.ticket
    assert (read.via.channel, read.ticket_form_id) == (
        "email",
        recording["ticket"]["ticket_form_id"],
    )


async def a_mail(replay, comment):
    # It was recorded as a comment, which holds all that its audit would.
    audit = {key: comment.pop(key) for key in ("via", "created_at", "metadata")}
    audit |= {"id": comment["audit_id"], "author_id": comment["author_id"], "events": [comment]}
    history = await replay.history(replay.read("email-ticket.json")["ticket"], [audit])
    (message,) = AuditReader(history, SETTINGS).entries(after=0)
    assert (message.flagged, "&nbsp;" in message.text, is_chat(history)) == (False, False, False)
    assert history.audits[0].comment.has_inline_image


async def attachments(replay, comment):
    replay.server.inject("GET .*/comments", answer(200, {"comments": [comment | {"audit_id": 7}]}))
    (file,) = (await replay.client.attachments(1))[7]
    assert (file.content_type, file.size, is_photo(file)) == ("application/pdf", 58798, False)


REPLAYS = {
    "audits-sample.json": audits,
    "automation-create.json": a_created_object,
    "email-comment-attachment.json": attachments,
    "email-comment-first.json": a_mail,
    "email-comment-reply-flag15.json": a_mail,
    "email-comment-thanks-flag15.json": a_mail,
    "email-ticket.json": a_ticket,
    "ticket-field-create.json": a_created_object,
    "ticket-update.json": an_update,
    "trigger-create.json": a_created_object,
    "upload.json": an_upload,
}


@pytest.fixture
def folder(outside):
    return outside("recorded/zendesk/SOURCES.md").parent


def test_every_recording_is_replayed(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    assert {str(file.relative_to(folder)) for file in files} == {"SOURCES.md", *REPLAYS}


@pytest.mark.parametrize("name", REPLAYS)
async def test_a_recording_is_read_as_it_was_meant(folder, name):
    async with AsyncExitStack() as resources:
        server = await resources.enter_async_context(Simulator())
        http = await resources.enter_async_context(Http("Zendesk", timedelta(seconds=10)))
        replay = Replay(folder, server, ZendeskClient(server.url, http, FixedLogin("Basic a")))
        await REPLAYS[name](replay, replay.read(name))
