"""Zendesk's scopes, rate limits and refusals, through the connector."""

import json
from contextlib import AsyncExitStack
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from refundry.connectors.http import HttpResponse
from refundry.connectors.zendesk.client import ZendeskClient
from refundry.connectors.zendesk.configuration import ZendeskConfiguration
from refundry.connectors.zendesk.refusals import reason_for
from refundry.contracts.documents import merged, read_toml
from refundry.notifier.store import RateLimiter
from refundry.ports.errors import Forbidden
from refundry.ports.helpdesk import RateLimited, UpdateRefused
from refundry.runtime.config.settings import Settings
from refundry.sandbox.simulators.base import answer
from refundry.sandbox.simulators.zendesk.api import SimulatedZendesk
from refundry.sandbox.simulators.zendesk.brand import SimulatedBrand
from tests.builders import NOW
from tests.connectors.conftest import EXAMPLE

ROOM = {"x-rate-limit": "400", "x-rate-limit-remaining": "384"}
NONE_LEFT = "total=30; remaining=0; resets=55"


@pytest.fixture
async def desk():
    async with AsyncExitStack() as resources:
        zendesk = await resources.enter_async_context(SimulatedZendesk())
        login = {"client_id": "refundry", "client_secret": zendesk.client_secret}
        own = {"zendesk": {"url": zendesk.url, "notifier": login}}
        settings = Settings(**merged(read_toml(EXAMPLE.read_bytes(), "example"), own))
        client = await ZendeskClient.open(settings, "notifier", resources)
        ticket = SimulatedBrand(zendesk, "shop").submit("ana@example.com", form=None)

        async def update(**changes):
            return await client.update((await client.history(ticket.id)).ticket, changes)

        yield SimpleNamespace(zendesk=zendesk, client=client, ticket=ticket, update=update)


@pytest.mark.parametrize(
    ("needs", "tokens"), [("ticket_attachments:write", 2), ("tickets:write", 1)]
)
async def test_a_file_is_uploaded_whichever_scope_that_takes(desk, needs, tokens):
    desk.zendesk.upload_scope = needs
    await desk.client.upload("a.txt", "text/plain", b"A")
    assert list(desk.zendesk.files.values()) == [b"A"]
    assert len(desk.zendesk.calls_to("POST /oauth/tokens")) == tokens


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ("refused", "400 invalid_scope: The requested scope is invalid"),
        ("dropped", "403 Forbidden: You are missing .*ticket_attachments:write"),
        ("void", "403 Forbidden"),
    ],
)
async def test_a_client_that_is_refused_the_scope_for_uploads_does_all_else(desk, how, said):
    desk.zendesk.allowed_scopes, desk.zendesk.other_scopes = {"read", "tickets:write"}, how
    with pytest.raises(Forbidden, match=said):
        await desk.client.upload("a.txt", "text/plain", b"A")
    assert await desk.update(priority="high")


async def test_a_refused_login_never_repeats_the_secret(desk):
    echo = {"error": "invalid_client", "error_description": f"Not {desk.zendesk.client_secret}."}
    desk.zendesk.inject("POST /oauth/tokens", answer(401, echo))
    with pytest.raises(Forbidden) as denied:
        await desk.client.history(desk.ticket.id)
    assert str(denied.value) == "Zendesk answered 401 invalid_client: Not ***."


async def test_the_exports_own_limit_postpones_only_the_export(desk):
    desk.zendesk.exports_per_minute = 1
    await desk.client.changed_since(NOW)
    with pytest.raises(RateLimited) as limited:
        await desk.client.changed_since(NOW)
    assert (limited.value.wait > timedelta(seconds=30), limited.value.stops_updates) == (
        True,
        False,
    )
    assert (await desk.client.history(desk.ticket.id)).ticket.id == desk.ticket.id


@pytest.mark.parametrize(
    ("headers", "stops_updates", "stops_reads"),
    [
        ({}, True, True),
        (ROOM | {"x-rate-limit-remaining": "0"}, True, True),
        (ROOM, True, False),
        (ROOM | {"zendesk-rate-limit-tickets-update": NONE_LEFT}, True, False),
        (ROOM | {"Zendesk-RateLimit-per-ticket-updates": NONE_LEFT}, False, False),
        ({"zendesk-rate-limit-per-ticket-updates": NONE_LEFT}, False, False),
    ],
)
async def test_a_429_stops_only_what_its_limit_covers(desk, headers, stops_updates, stops_reads):
    desk.zendesk.inject("PUT .*", answer(429, headers=headers))
    with pytest.raises(RateLimited) as limited:
        await desk.update(priority="high")
    try:
        read = await desk.client.history(desk.ticket.id)
    except RateLimited:
        read = None
    assert (limited.value.stops_updates, read is None) == (stops_updates, stops_reads)


@pytest.mark.parametrize(("accounts", "ours"), [(None, 90), (20, 18), (100, 90), (300, 90)])
async def test_updates_slow_down_to_a_limit_that_is_below_the_settings(desk, accounts, ours):
    desk.zendesk.updates_per_minute = accounts
    await desk.update(priority="high")
    pool = AsyncMock(**{"fetchval.return_value": timedelta()})
    await RateLimiter(pool, 90, lambda: desk.client.limits.updates_per_minute).wait_for_slot()
    assert pool.fetchval.call_args.args[1] == timedelta(minutes=1) / ours


async def test_a_refusal_names_the_field_that_is_required_to_solve(desk):
    desk.zendesk.account.required_to_solve = {77}
    with pytest.raises(UpdateRefused, match="Field 77: is required when solving") as refused:
        await desk.update(status="solved", assignee_id=desk.zendesk.refundry.id)
    assert refused.value.cause == "Zendesk answered 422 RecordInvalid base 77"


@pytest.mark.parametrize(
    ("body", "codes", "words"),
    [
        (
            {"error": "RecordInvalid", "details": {"email": [{"description": "a@b.example: no"}]}},
            " RecordInvalid email",
            "a@b.example: no",
        ),
        ({"error": {"title": "Forbidden", "message": "Ask\nthem"}}, " Forbidden", "Ask them"),
        ({"errors": [{"code": "TooLong", "title": "A", "detail": "B"}]}, " TooLong", "B"),
        ({"error": "Couldn't authenticate you"}, "", "Couldn't authenticate you"),
        ({"error": 1.5, "errors": [1], "details": {"base": "x"}}, "", ""),
        ([], "", ""),
    ],
)
def test_every_shape_of_error_gives_codes_for_the_log_and_words_for_people(body, codes, words):
    refused = HttpResponse("Zendesk", 422, {}, json.dumps(body).encode())
    assert reason_for(refused) == (f"Zendesk answered 422{codes}", words)


async def test_a_ticket_is_read_though_only_others_are_side_loaded(desk):
    other = {"audits": [], "tickets": [desk.ticket.as_json() | {"id": 1}]}
    desk.zendesk.inject("GET .*/audits", answer(200, other))
    history = await desk.client.history(desk.ticket.id)
    assert (history.ticket.id, len(history.audits)) == (desk.ticket.id, 1)


async def test_forms_are_listed_without_a_page_size_and_numbered_pages_are_followed(desk):
    for id_, onward in ((1, "https://elsewhere.example/2"), (2, None)):
        page = {"ticket_forms": [{"id": id_}], "next_page": onward}
        desk.zendesk.inject("GET .*/ticket_forms", answer(200, page))
    assert await ZendeskConfiguration(desk.client).every("ticket_form") == [{"id": 1}, {"id": 2}]
    asked = [dict(call.query) for call in desk.zendesk.calls_to("GET .*/ticket_forms")]
    assert asked == [{}, {"page": "2"}]
