"""The ways in which a call through a port can fail."""

from typing import Literal

from refundry.runtime.jobs.retry import RetryLater


class Unavailable(RetryLater):
    """No usable answer came. If the request changes something, it may or may not have done so."""


class TooLarge(Unavailable):
    """The answer is beyond a limit of size. If it is an order, asking again will not help."""


class Declined(Exception):
    """The provider says for certain that this was not done, and never will be."""


class Inconclusive(Exception):
    """The shop answered, but asking again would not make the answer one to act on."""

    def __init__(
        self, cause: str, result: Literal["unclear", "out_of_reach", "too_large"] = "unclear"
    ) -> None:
        super().__init__(cause)
        self.cause, self.result = cause, result
