"""Authenticates Zendesk's webhooks, which only name a ticket, and queues a read of that ticket."""

import base64
import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Self

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BeforeValidator

from refundry.contracts.documents import Section
from refundry.intake.handlers.bodies import parse, read_body, storing
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import Database
from refundry.runtime.telemetry.tracing import span

QUEUE = "tickets"
SHARED_SECRET_HEADER = "x-refundry-secret"  # noqa: S105 - the header's name.

# Zendesk publishes this one, and signs every account's test requests with it.
_PUBLIC_TEST_SECRET = "dGhpc19zZWNyZXRfaXNfZm9yX3Rlc3Rpbmdfb25seQ=="  # noqa: S105
_SHORTEST_SECRET = 16


def _ticket_id(value: object) -> int:
    if not (isinstance(value, str) and re.fullmatch(r"[1-9][0-9]{0,17}", value)):
        raise ValueError('must be a ticket\'s number as a string, like "101"')
    return int(value)


class Pointer(Section):
    """The body of a webhook."""

    ticket_id: Annotated[int, BeforeValidator(_ticket_id)]


@dataclass(frozen=True)
class WebhookSecrets:
    """The secrets that a webhook may prove itself with, including those being replaced."""

    signing: tuple[bytes, ...] = field(repr=False)
    shared: tuple[bytes, ...] = field(repr=False)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        def read(name: str) -> bytes | None:
            if getattr(settings.zendesk, name) is None:
                return None
            secret = settings.secret(f"zendesk.{name}")
            if secret == _PUBLIC_TEST_SECRET:
                raise settings.mistake(f"zendesk.{name}", "this is Zendesk's public test secret")
            if len(secret) < _SHORTEST_SECRET:
                raise settings.mistake(f"zendesk.{name}", f"under {_SHORTEST_SECRET} characters")
            return secret.encode()

        def overlapping(name: str) -> tuple[bytes, ...]:
            return tuple(filter(None, (read(name), read(f"previous_{name}"))))

        if settings.zendesk.shared_secret is None:
            settings.secret("zendesk.signing_secret")
        return cls(overlapping("signing_secret"), overlapping("shared_secret"))

    def admit(self, headers: Mapping[str, str], body: bytes) -> bool:
        """Returns whether a webhook is genuine.

        Its age is not checked: Zendesk may deliver hours late, and a replay only causes a read.
        """

        def header(name: str) -> bytes:
            return headers.get(name, "").encode("latin-1")

        if any(hmac.compare_digest(one, header(SHARED_SECRET_HEADER)) for one in self.shared):
            return True
        timestamp = header("x-zendesk-webhook-signature-timestamp")
        expected = (
            base64.b64encode(hmac.digest(k, timestamp + body, "sha256")) for k in self.signing
        )
        shown = header("x-zendesk-webhook-signature")
        return bool(timestamp) and any(hmac.compare_digest(one, shown) for one in expected)


def webhook_routes(secrets: WebhookSecrets, database: Database) -> APIRouter:
    router = APIRouter()

    @router.post("/webhooks/zendesk")
    async def accept(request: Request) -> Response:
        body = await read_body(request)
        if not secrets.admit(request.headers, body):
            raise HTTPException(401, "the signature or the shared secret is wrong")
        pointer = parse(body, Pointer)
        with span("webhook", None, ticket=str(pointer.ticket_id)):
            async with storing():
                await database.nudge(QUEUE, str(pointer.ticket_id))
        return Response(status_code=202)

    return router
