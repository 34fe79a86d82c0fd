"""One check's result, and how any failure of a probe becomes one."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Literal

from refundry.connectors.zendesk.configuration import ConfigurationRefused
from refundry.contracts.documents import BadInput
from refundry.ports.errors import Unavailable
from refundry.ports.helpdesk import UpdateRefused

TIMEOUT_S = 5
_MOST_NAMED = 3

Status = Literal["ok", "warn", "fail", "skip"]


@dataclass(frozen=True)
class Finding:
    """The result of one check, with advice on how to fix a failure."""

    check: str
    status: Status
    detail: str
    mend: str | None = None


class CheckFailed(Exception):
    """Raised by a probe that has found a fault and knows the fix."""

    def __init__(self, detail: str, mend: str, status: Status = "fail") -> None:
        super().__init__(detail)
        self.detail, self.mend, self.status = detail, mend, status


async def run_check(
    check: str, probe: Awaitable[str], mend: str | None, within_s: float = 3 * TIMEOUT_S
) -> Finding:
    """Awaits a probe, and turns its result or any failure into a finding.

    `mend` is for a failure that brings no advice of its own.
    """
    try:
        async with asyncio.timeout(within_s):
            return Finding(check, "ok", await probe)
    except CheckFailed as failure:
        return Finding(check, failure.status, _one_line(failure.detail), failure.mend)
    except (BadInput, Unavailable, ConfigurationRefused, UpdateRefused) as error:
        return Finding(check, "fail", _one_line(str(error)), mend)
    except TimeoutError:
        return Finding(check, "fail", "no answer in time", mend)
    except Exception as error:
        # A library's own words might quote a secret.
        return Finding(check, "fail", f"it ended in {type(error).__name__}", mend)


def skipped(checks: tuple[str, ...], needs: str) -> list[Finding]:
    """Returns findings for checks that cannot run because the check `needs` failed."""
    return [Finding(check, "skip", f"needs {needs}") for check in checks]


def some_of(items: list[str]) -> str:
    """Lists the first few items, and counts the rest."""
    more = len(items) - _MOST_NAMED
    return "; ".join(items[:_MOST_NAMED]) + (f"; and {more} more" if more > 0 else "")


def _one_line(text: str) -> str:
    return "; ".join(text.splitlines())
