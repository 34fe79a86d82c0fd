"""Takes in a provider's signed events. Each shop has its own secret, which names the shop."""

from collections.abc import Callable

from fastapi import APIRouter, HTTPException, Request, Response

from refundry.intake.handlers.bodies import parse, read_body, storing
from refundry.ports.gateway import GatewayEvent
from refundry.runtime.db.database import Database


def provider_routes(
    provider: str,
    header_name: str,
    secrets: dict[str, str],
    is_signed: Callable[[bytes, str, str], bool],
    event: type[GatewayEvent],
    database: Database,
) -> APIRouter:
    """Returns the route that checks an event's signature and publishes what it is about."""
    router = APIRouter()

    @router.post(f"/webhooks/{provider}")
    async def post_event(request: Request) -> Response:
        body, header = await read_body(request), request.headers.get(header_name, "")
        shops = [shop for shop, secret in secrets.items() if is_signed(body, header, secret)]
        if not shops:
            raise HTTPException(401, "the signature is wrong, or too old")
        if news := parse(body, event).as_news():
            async with storing(), database.transaction() as transaction:
                for shop in shops:
                    transaction.publish(shop, news)
        return Response(status_code=202)

    return router
