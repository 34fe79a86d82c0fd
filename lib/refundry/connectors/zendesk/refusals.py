"""Reads why Zendesk refused a request, from any of the four shapes that its errors have."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from refundry.connectors.http import HttpResponse

_LONGEST_QUOTE = 500
_CODE = re.compile(r"[A-Za-z_]{1,40}|[0-9]{1,19}")


class RefusalReason(NamedTuple):
    """Why a request was refused. The words may repeat a ticket's values, so no log has them."""

    codes: str
    words: str


def reason_for(answer: HttpResponse) -> RefusalReason:
    """Returns the status with the codes and ids of what was wrong, and Zendesk's sentences."""
    try:
        body = json.loads(answer.body)
    except (ValueError, RecursionError):
        body = None
    faults = list(_faults(body)) if isinstance(body, dict) else []
    named = (str(code) for codes, _ in faults for code in codes if code)
    codes = " ".join([str(answer.status), *dict.fromkeys(filter(_CODE.fullmatch, named))])
    said = "; ".join(" ".join(words.split()) for _, words in faults if isinstance(words, str))
    return RefusalReason(f"Zendesk answered {codes}"[:_LONGEST_QUOTE], said[:_LONGEST_QUOTE])


def _faults(body: dict[str, object]) -> Iterator[tuple[tuple[object, ...], object]]:
    error, details = body.get("error"), body.get("details")
    if isinstance(error, dict):
        yield (error.get("title"),), error.get("message")
    elif error:
        is_code = _CODE.fullmatch(str(error))
        yield (error,), body.get("description" if is_code else "error")
    for one in _objects(body.get("errors")):
        yield (one.get("code"),), one.get("detail") or one.get("title")
    for member, listed in details.items() if isinstance(details, dict) else ():
        for one in _objects(listed):
            yield (member, one.get("ticket_field_id")), one.get("description")


def _objects(value: object) -> list[dict[str, object]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
