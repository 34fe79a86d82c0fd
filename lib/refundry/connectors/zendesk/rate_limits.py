"""Follows Zendesk's rate limits: the account's, and the separate ones that some routes have."""

import contextlib
import re
import time
from datetime import timedelta

from refundry.connectors.http import HttpResponse
from refundry.ports.helpdesk import RateLimited
from refundry.runtime.telemetry.metrics import HEADROOM

_WAIT_IF_NOT_TOLD = timedelta(seconds=10)
# Zendesk spells these headers both ways.
_ROUTE_HEADER = re.compile(r"zendesk-rate-?limit-(.+)", re.IGNORECASE)
_ROUTE_FIGURES = re.compile(r"total=([0-9]{1,9});\s*remaining=([0-9]{1,9})")
_UPDATES, _UPDATES_OF_ONE_TICKET = "tickets-update", "per-ticket-updates"


class RateLimits:
    """What Zendesk's answers have said of its limits."""

    def __init__(self) -> None:
        self.updates_per_minute: int | None = None
        self._quiet_until = 0.0

    def require_room(self) -> None:
        """Raises `RateLimited` while the account's limit is used up."""
        if (wait_s := self._quiet_until - time.monotonic()) > 0:
            raise RateLimited(timedelta(seconds=wait_s), stops_updates=True)

    def take_in(self, method: str, answer: HttpResponse) -> None:
        """Notes an answer's headers, and raises `RateLimited` if it is a 429."""
        with contextlib.suppress(KeyError, ValueError, ZeroDivisionError):
            left, whole = (answer.headers[f"x-rate-limit{end}"] for end in ("-remaining", ""))
            HEADROOM.labels("zendesk").set(int(left) / int(whole))
        if method == "GET" and answer.status != 429:
            return
        routes = _route_limits(answer)
        if _UPDATES in routes:
            self.updates_per_minute = routes[_UPDATES][0] or None
        if answer.status == 429:
            used_up = {name for name, (_, remaining) in routes.items() if not remaining}
            raise self._limited(method, answer, used_up)

    def _limited(self, method: str, answer: HttpResponse, used_up: set[str]) -> RateLimited:
        wait = answer.retry_after or _WAIT_IF_NOT_TOLD
        left = answer.headers.get("x-rate-limit-remaining")
        if left == "0" or (left is None and not used_up):
            HEADROOM.labels("zendesk").set(0)
            self._quiet_until = time.monotonic() + wait.total_seconds()
            return RateLimited(wait, stops_updates=True)
        return RateLimited(
            wait, stops_updates=method == "PUT" and used_up != {_UPDATES_OF_ONE_TICKET}
        )


def _route_limits(answer: HttpResponse) -> dict[str, tuple[int, int]]:
    """Returns the total and the remainder of each limit that the answer names."""
    return {
        name[1].lower(): (int(figures[1]), int(figures[2]))
        for header, value in answer.headers.items()
        if (name := _ROUTE_HEADER.fullmatch(header)) and (figures := _ROUTE_FIGURES.match(value))
    }
