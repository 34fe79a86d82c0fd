"""The ways in which a call through a port can fail.

One attempt at a refund or an order change may make several calls. `Forbidden` and `Unreachable`
speak for one call, `NotSent` and `Rejected` for one attempt, and `Declined` for every attempt under
its key. Each cause is logged, so it must hold no personal data: see `in_their_words`.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from refundry.runtime.jobs.retry import RetryLater

_LONGEST_QUOTATION = 400
# E-mail addresses, and keys, of which a vendor may repeat a part.
_PRIVATE = re.compile(r"[^\s'\"]+@[^\s'\"]+|\b(?:[sr]k_(?:live|test)|shp[a-z]{2})_[\w*]+")


class Unavailable(RetryLater):
    """No usable answer came. If the request changes something, it may or may not have done so."""


class TooLarge(Unavailable):
    """The answer is beyond a limit of size. If it is an order, asking again will not help."""


class Unreachable(Unavailable):
    """One call was never begun: there was no connection, or a rate limit turned it away."""


class Forbidden(Unavailable):
    """One call was refused, because the credential is wrong, revoked or lacks a permission.

    Raise it for any call, a read too. In a payout it pauses the shop, and the owner is sent the
    cause and the remedy. If a write was carried out and only part of its answer was withheld,
    that is a plain `Unavailable`.
    """

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.remedy = remedy


class NotSent(Unavailable):
    """This whole attempt at a refund or an order change did nothing, because of `error`.

    It will be made again under the same key, so it must leave nothing behind that would stop
    that, such as a key listed as `begun`. `before_sending` and `sending` raise it. Never raise it
    once a write may have taken effect, as when reading the result back fails.
    """

    def __init__(self, error: Unavailable) -> None:
        super().__init__(error.cause, error.after)
        self.error: Unavailable = error.error if isinstance(error, NotSent) else error


class Rejected(Unavailable):
    """The provider refused what this attempt asked for, and the attempt did nothing.

    Raise it instead of `Declined` where an earlier attempt's success could be the reason. The
    step fails if there was no earlier attempt, and otherwise stays in doubt.
    """


class Declined(Exception):
    """The provider says for certain that this was not done, and never will be."""

    def __init__(self, cause: str = "it cannot be done") -> None:
        super().__init__(cause)
        self.cause = cause


class Inconclusive(Exception):
    """The shop answered, but asking again would not make the answer one to act on."""

    def __init__(
        self, cause: str, result: Literal["unclear", "out_of_reach", "too_large"] = "unclear"
    ) -> None:
        super().__init__(cause)
        self.cause, self.result = cause, result


@contextmanager
def before_sending() -> Iterator[None]:
    """Surrounds the reads that precede an attempt's first write. Any failure is `NotSent`."""
    try:
        yield
    except Unavailable as error:
        raise NotSent(error) from None
    except Inconclusive as error:
        raise NotSent(Unavailable(error.cause)) from None


@contextmanager
def sending() -> Iterator[None]:
    """Surrounds an attempt's first write, and only that. One that was turned away is `NotSent`."""
    try:
        yield
    except (Forbidden, Unreachable) as error:
        raise NotSent(error) from None


def in_their_words(vendor: str, code: object, message: str = "") -> str:
    """Quotes a vendor's code and message on one line, without e-mail addresses or keys.

    Leave out a message that may repeat a name or a postal address.
    """
    words = " ".join(f"{code}: {message}".split()) if message else str(code)
    printable = "".join(filter(str.isprintable, words[: 2 * _LONGEST_QUOTATION]))
    return f"{vendor} answered {_PRIVATE.sub('…', printable)[:_LONGEST_QUOTATION]}"
