"""The console's routes. Apart from signing in and out, each only reads."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from importlib import resources
from typing import Annotated, Any
from urllib.parse import parse_qs, quote
from zoneinfo import ZoneInfo

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException

from refundry.audit.console import views
from refundry.audit.console.charts import weekly_charts
from refundry.audit.console.following import Follower
from refundry.audit.console.sign_in import COOKIE, SESSION_S, Door, own_page
from refundry.audit.reports import wording
from refundry.audit.reports.archive import Archive
from refundry.audit.reports.scorecard import WEEK, weeks_of
from refundry.audit.settings import AuditSettings

PageNumber = Annotated[int, Query(ge=1, le=10**6)]
Day = Annotated[date | None, Query(ge=date(2000, 1, 1), le=date(9000, 1, 1))]

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_FILES = {"/style.css": "text/css", "/icon.svg": "image/svg+xml"}
_MOST_FORM_BYTES = 4096
_WEEKS_CHARTED, _WEEKS_LISTED = 12, 6
_ROWS_AT_A_GLANCE = 5


@dataclass(frozen=True)
class Source:
    archive: Archive
    name: str
    follower: Follower | None

    @property
    def now(self) -> datetime:
        """An export is shown as things stood at its last record."""
        return (None if self.follower else self.archive.reading().latest) or datetime.now(UTC)


class Painter:
    def __init__(self, source: Source, settings: AuditSettings) -> None:
        self._source = source
        self._templates = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        shown = (wording.money, wording.figure, wording.words, wording.duration, wording.percent)
        self._templates.filters |= {function.__name__: function for function in shown}
        self._templates.filters |= {"clock": _clock, "count": "{:,}".format}
        self._templates.globals |= {"zendesk": settings.zendesk.url, "PAGE": views.PAGE}
        for name in self._templates.list_templates(extensions=["html"]):
            self._templates.get_template(name)

    def page(self, request: Request, name: str, status: int = 200, **values: Any) -> Response:
        source = self._source
        text = self._templates.get_template(f"{name}.html").render(
            values,
            path=request.url.path,
            reader=request.state.reader,
            source=source,
            reading=source.archive.reading(),
            now=source.now,
        )
        return HTMLResponse(text, status)


def console_app(source: Source, settings: AuditSettings, door: Door) -> FastAPI:
    app, painter = FastAPI(openapi_url=None), Painter(source, settings)
    app.include_router(_entrance(painter, door))
    app.include_router(_reports(painter, source, settings))

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        """Closed unless listed, so that a new page is behind sign-in without being told."""
        request.state.reader = door.reader_with(request.cookies.get(COOKIE, ""))
        if request.state.reader or request.url.path in ("/sign-in", *_FILES):
            response = await answer(request)
        else:
            wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
            response = RedirectResponse(f"/sign-in?next={quote(wanted)}", 303)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        return painter.page(request, "problem", error.status_code, cause=error.detail)

    @app.exception_handler(RequestValidationError)
    async def mistyped(request: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        return painter.page(
            request, "problem", 400, cause=f"{problem['loc'][-1]}: {problem['msg']}"
        )

    return app


def _entrance(painter: Painter, door: Door) -> APIRouter:
    router = APIRouter()

    @router.get("/style.css")
    @router.get("/icon.svg")
    async def file(request: Request) -> Response:
        path = request.url.path
        content = (resources.files(__package__) / "templates" / path[1:]).read_bytes()
        return Response(content, media_type=_FILES[path])

    @router.get("/sign-in")
    async def ask(request: Request, wanted: Annotated[str, Query(alias="next")] = "/") -> Response:
        return painter.page(request, "sign_in", wanted=own_page(wanted), refused=False)

    @router.post("/sign-in")
    async def sign_in(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MOST_FORM_BYTES:
                raise HTTPException(413, "That is too long to be a token.")
        form = {name: values[0] for name, values in parse_qs(body.decode("latin-1")).items()}
        wanted = own_page(form.get("next", "/"))
        if (cookie := door.cookie_for(form.get("token", "").strip())) is None:
            return painter.page(request, "sign_in", 401, wanted=wanted, refused=True)
        response = RedirectResponse(wanted, 303)
        secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
        response.set_cookie(COOKIE, cookie, SESSION_S, secure=secure, httponly=True, samesite="lax")
        return response

    @router.post("/sign-out")
    async def sign_out() -> Response:
        response = RedirectResponse("/sign-in", 303)
        response.delete_cookie(COOKIE)
        return response

    return router


def _reports(painter: Painter, source: Source, settings: AuditSettings) -> APIRouter:
    router, archive = APIRouter(), source.archive

    @router.get("/")
    async def today(request: Request) -> Response:
        return painter.page(
            request,
            "today",
            shops=[views.shop_today(archive, shop, source.now) for shop in archive.shops()],
            reviews=views.queued(archive, "review", size=_ROWS_AT_A_GLANCE),
            disputes=views.queued(archive, "dispute", size=_ROWS_AT_A_GLANCE),
            breaks=views.open_breaks(archive, size=1),
            incidents=views.incidents(archive, size=1),
            latest=views.latest_cases(archive, 2 * _ROWS_AT_A_GLANCE),
        )

    @router.get("/reviews")
    async def reviews(request: Request, page: PageNumber = 1) -> Response:
        listing = views.queued(archive, "review", page)
        return painter.page(request, "reviews", listing=listing, page=page)

    @router.get("/disputes")
    async def disputes(request: Request, page: PageNumber = 1) -> Response:
        listing = views.queued(archive, "dispute", page)
        return painter.page(request, "disputes", listing=listing, page=page)

    @router.get("/breaks")
    async def breaks(request: Request, page: PageNumber = 1) -> Response:
        return painter.page(request, "breaks", listing=views.open_breaks(archive, page), page=page)

    @router.get("/incidents")
    async def incidents(request: Request, page: PageNumber = 1) -> Response:
        return painter.page(request, "incidents", listing=views.incidents(archive, page), page=page)

    @router.get("/scorecard")
    async def scorecard(request: Request, shop: str | None = None, week: Day = None) -> Response:
        shops = archive.shops()
        if shop is not None and shop not in shops:
            raise HTTPException(404, "The records hold no such shop.")
        shop = shop or next(iter(shops), "")
        weeks = weeks_of(archive, shop, settings.audit, _WEEKS_CHARTED, week)
        listed = weeks[-_WEEKS_LISTED:]
        return painter.page(
            request,
            "scorecard",
            shops=shops,
            shop=shop,
            weeks=listed,
            earlier=listed[0].monday - WEEK if len(weeks) > len(listed) else None,
            is_latest=week is None,
            sections=wording.scorecard_rows(listed),
            charts=list(weekly_charts(weeks)),
            terms=settings.audit,
        )

    @router.get("/search")
    async def search(request: Request, q: Annotated[str, Query(max_length=200)] = "") -> Response:
        found = views.search(archive, q)
        if len(found) == 1:
            return RedirectResponse(f"/cases/{quote(found[0].id)}", 303)
        return painter.page(request, "search", typed=q, found=found)

    @router.get("/cases/{case_id:path}")
    async def case(request: Request, case_id: str) -> Response:
        if (summary := archive.summary(case_id)) is None:
            raise HTTPException(404, "The records hold no such case.")
        return painter.page(request, "case", case=summary, events=archive.timeline(case_id))

    return router


def _clock(moment: datetime, time_zone: str = "UTC", *, seconds: bool = False) -> str:
    local = moment.astimezone(ZoneInfo(time_zone))
    return f"{local.day} {local:%b %Y, %H:%M}{f':{local:%S}' * seconds} {local:%Z}"
