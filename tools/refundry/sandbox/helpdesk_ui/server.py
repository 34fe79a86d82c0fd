"""Serves the page on loopback. Whoever reaches it may act as anyone, so no other site may."""

import itertools
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel, ValidationError

from refundry.contracts.codes import (
    FORM_INTENTS,
    FORM_REASONS,
    ClickAction,
    Remedy,
    ReviewReason,
)
from refundry.contracts.documents import problems
from refundry.contracts.money import Money
from refundry.sandbox.helpdesk_ui.forms import CommentForm, MacroForm, RequestForm
from refundry.sandbox.helpdesk_ui.sample_orders import SHOP, SampleOrders
from refundry.sandbox.helpdesk_ui.tickets import TicketView
from refundry.sandbox.processes import LOOPBACK
from refundry.sandbox.simulators.zendesk.account import Invalid, SimulatedTicket
from refundry.sandbox.simulators.zendesk.api import SimulatedZendesk
from refundry.sandbox.simulators.zendesk.brand import PHOTO
from refundry.sandbox.stores import SandboxShop

Form = TypeVar("Form", bound=BaseModel)

_MOST_LISTED = 200
_TICKET = "/agent/tickets/{id:[0-9]{1,18}}"
_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    # Under `no-referrer`, a browser would hide the origin of our own forms too.
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class _PageError(Exception):
    def __init__(self, status: int, cause: str) -> None:
        self.status, self.cause = status, cause


class HelpdeskUi:
    """The web pages of the simulated help desk."""

    def __init__(
        self, zendesk: SimulatedZendesk, stores: Mapping[str, SandboxShop], console_url: str | None
    ) -> None:
        self._zendesk, self._home = zendesk, stores[SHOP]
        self._stores = {store.helpdesk.brand_id: store for store in stores.values()}
        self._samples = SampleOrders(self._home)
        self._templates = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.globals |= {"console_url": console_url, "home": SHOP, "Money": Money}

    def add_to(self, app: web.Application) -> web.Application:
        """Adds the pages' routes to an application.

        Each page has its own guard, so that they can share a server with Zendesk's API.
        """
        for route in (
            web.get("/", self._start),
            web.post("/orders", self._reset_orders),
            web.post("/tickets", self._submit),
            web.get(_TICKET, self._show),
            web.post(f"{_TICKET}/replies", self._reply),
            web.post(f"{_TICKET}/clicks", self._click),
            web.get("/files/{id:[0-9]{1,18}}/{name}", self._download),
        ):
            guarded = partial(self._guard, handler=route.handler)
            app.add_routes([web.route(route.method, route.path, guarded)])
        app.router.add_static("/static", Path(__file__).with_name("static"))
        return app

    async def __aenter__(self) -> Self:
        app = self.add_to(web.Application())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, LOOPBACK, 0).start()
        self.url = f"http://{LOOPBACK}:{self._runner.addresses[0][1]}"
        self._zendesk.helpdesk_ui_url = self.url
        return self

    async def __aexit__(self, *_: object) -> None:
        self._zendesk.helpdesk_ui_url = None
        await self._runner.cleanup()

    async def _guard(self, request: web.Request, handler: Callable[..., Any]) -> web.StreamResponse:
        # Another site can point a name of its own at loopback, but cannot change these headers.
        named = request.host.partition(":")[0] in (LOOPBACK, "localhost")
        from_here = request.headers.get("origin") == f"http://{request.host}"
        if not named or (request.method not in ("GET", "HEAD") and not from_here):
            raise web.HTTPForbidden(text="Only this page itself may ask for that.")
        try:
            response: web.StreamResponse = await handler(request)
        except _PageError as refused:
            response = self._page("refused.html", refused.status, cause=refused.cause)
        except Invalid as invalid:
            causes = (cause["description"] for c in invalid.details.values() for cause in c)
            response = self._page("refused.html", 422, cause=" ".join(causes))
        response.headers.update(_HEADERS)
        return response

    async def _start(self, request: web.Request) -> web.Response:
        orders, wanted = self._samples.orders, request.query.get("order")
        chosen = next((order for order in orders if order.sale.record.id == wanted), orders[0])
        return self._page(
            "start.html",
            orders=orders,
            chosen=chosen,
            requests=FORM_INTENTS,
            reasons=FORM_REASONS,
            remedies=[Remedy.REFUND, Remedy.CREDIT],
        )

    async def _reset_orders(self, request: web.Request) -> web.Response:
        self._samples.reset()
        return _redirect("/")

    async def _submit(self, request: web.Request) -> web.Response:
        asked = await _read(request, RequestForm)
        ticket = self._home.helpdesk.submit(
            asked.email,
            asked.text,
            form=asked.form,
            subject=asked.subject,
            signed_in=not asked.signed_out,
            attachments=[PHOTO] * asked.photo,
        )
        return _redirect(f"/agent/tickets/{ticket.id}")

    async def _show(self, request: web.Request) -> web.Response:
        return self._page("ticket.html", shown=self._named(request), reasons=list(ReviewReason))

    async def _reply(self, request: web.Request) -> web.Response:
        shown, reply = self._named(request), await _read(request, CommentForm)
        if not shown.has_a_customer:
            raise _PageError(422, "This ticket has no customer.")
        shown.store.helpdesk.reply(shown.ticket, reply.text, attachments=[PHOTO] * reply.photo)
        return _redirect(f"/agent/tickets/{shown.ticket.id}#latest")

    async def _click(self, request: web.Request) -> web.Response:
        shown, macro = self._named(request), await _read(request, MacroForm)
        helpdesk, typed = shown.store.helpdesk, macro.action is ClickAction.APPROVE and macro.amount
        action = ClickAction.APPROVE_AMOUNT if typed else macro.action
        by = getattr(helpdesk, macro.by)
        helpdesk.click(shown.ticket, by, action, amount=macro.amount, reason=macro.reason)
        return _redirect(f"/agent/tickets/{shown.ticket.id}#latest")

    async def _download(self, request: web.Request) -> web.Response:
        if (content := self._zendesk.files.get(int(request.match_info["id"]))) is None:
            raise _PageError(404, "There is no such file.")
        saved_as = f"attachment; filename*=UTF-8''{quote(request.match_info['name'])}"
        return web.Response(body=content, headers={"content-disposition": saved_as})

    def _named(self, request: web.Request) -> TicketView:
        if ticket := self._zendesk.account.tickets.get(int(request.match_info["id"])):
            return self._view(ticket)
        raise _PageError(404, f"There is no ticket {request.match_info['id']}.")

    def _view(self, ticket: SimulatedTicket) -> TicketView:
        store = self._stores.get(ticket.properties["brand_id"], self._home)
        return TicketView(ticket, store, self._zendesk)

    def _page(self, template: str, status: int = 200, **values: object) -> web.Response:
        newest = itertools.islice(reversed(self._zendesk.account.tickets.values()), _MOST_LISTED)
        around = {"tickets": list(map(self._view, newest)), "shown": None}
        html = self._templates.get_template(template).render(around | values)
        return web.Response(text=html, status=status, content_type="text/html")


async def _read(request: web.Request, form: type[Form]) -> Form:
    """Parses a posted form. A field that was left empty counts as not given."""
    try:
        sent = (await request.post()).items()
        return form.model_validate(
            {name: text.strip() for name, text in sent if isinstance(text, str) and text.strip()}
        )
    except ValidationError as error:
        raise _PageError(422, problems(error)[0]) from None
    except ValueError:
        raise _PageError(400, "That form could not be read.") from None


def _redirect(path: str) -> web.Response:
    return web.Response(status=303, headers={"location": path})
