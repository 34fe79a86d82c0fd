"""Tells from an error of Shopify's whether the call was turned away, or may have been run."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from refundry.connectors.http import HttpResponse
from refundry.ports.errors import Forbidden, Unavailable, Unreachable, in_their_words

_GRANT = "Grant the app that access, and have the store approve it: see docs/backends.md#shopify."
_PROTECTED = (
    "Give the app access to protected customer data: name, e-mail, phone and address. The store's "
    "plan must allow it: see docs/backends.md#shopify."
)
_REOPEN = "Have the store's owner reopen it with Shopify."
_REMEDIES = {
    401: "Check the app's access token, or its client id and secret, and that it is installed.",
    402: _REOPEN,
    403: _GRANT,
    423: _REOPEN,
}
# With these, Shopify has not begun to run the operation.
_NOT_RUN = {"THROTTLED", "MAX_COST_EXCEEDED", "MAX_INPUT_SIZE_EXCEEDED", "INVALID_VARIABLE"}
_DENIED = {"ACCESS_DENIED", "SHOP_INACTIVE"}


class GraphError(NamedTuple):
    """One error inside a 200. `depth` is the length of the path to the field that failed."""

    code: str
    message: str
    depth: int


def status_failure(answer: HttpResponse) -> Unavailable:
    """Returns the error to raise for a status other than success."""
    if answer.status == 429:
        return Unreachable("Shopify answered 429", answer.retry_after)
    if answer.status not in _REMEDIES:
        return answer.unexpected()
    try:
        said = json.loads(answer.body)["errors"]
    except (ValueError, TypeError, KeyError, RecursionError):
        said = ""
    return _forbidden(
        answer.status, said if isinstance(said, str) else "", _REMEDIES[answer.status]
    )


def graph_failure(operation: str, errors: Sequence[GraphError], *, changes: bool) -> Unavailable:
    """Returns the error to raise for errors inside a 200. `changes` is true of a mutation."""
    if not errors:
        return Unavailable(f"Shopify answered {operation} with no data")
    denials = [error for error in errors if error.code in _DENIED]
    code, message, _ = (denials or errors)[0]
    # A field is denied inside a mutation's result only after the mutation has been run.
    was_run = changes and any(e.depth > 1 or e.code not in _DENIED | _NOT_RUN for e in errors)
    said = f"{operation} with {code}"
    if denials and not was_run:
        return _forbidden(said, message, _GRANT if code == "ACCESS_DENIED" else _REOPEN)
    # Other messages may repeat what was sent, such as an address.
    is_harmless = code in _DENIED | (_NOT_RUN - {"INVALID_VARIABLE"}) | {"INTERNAL_SERVER_ERROR"}
    kind = Unreachable if code in _NOT_RUN and not was_run else Unavailable
    return kind(in_their_words("Shopify", said, message if is_harmless else ""))


def _forbidden(code: object, message: str, remedy: str) -> Forbidden:
    is_protected = "not approved to" in message or "protected" in message
    return Forbidden(
        in_their_words("Shopify", code, message), _PROTECTED if is_protected else remedy
    )
