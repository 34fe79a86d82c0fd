"""Builds messages, and reads them as the service does."""

import tomllib
from functools import cache
from pathlib import Path

from refundry.contracts.order_numbers import OrderNumbers
from refundry.contracts.tickets import AskedQuestion, Form, Message
from refundry.understanding.domain.concerns import ListedWords
from refundry.understanding.domain.reader import PartialReading
from refundry.understanding.local.model_files import find_model
from refundry.understanding.local.reader import LocalReader
from tests.builders import NOW

ACADEMY, RETAIL = r"ORD-\d{4,}", r"#\d{4,}"


@cache
def local_reader():
    return LocalReader.load(find_model())


def proposal(action="refund"):
    return AskedQuestion(about=("confirm_action",), action=action)


def draft(text, pattern=RETAIL, *, form=None, words=(), reply=False, **parts):
    position = 2 if reply or "asked" in parts else 1
    message = Message(
        position=position, audit_id=1, at=NOW, text=text, form=form and Form(**form), **parts
    )
    numbers, listed = OrderNumbers(pattern), ListedWords(words)
    return PartialReading(message, numbers, opens_form=bool(form), escalating=listed)


def by_pattern(text, pattern=RETAIL, **parts):
    return draft(text, pattern, **parts).by_pattern()


def by_local(text, pattern=RETAIL, *, reader=None, **parts):
    message = draft(text, pattern, **parts)
    if not message.is_prose:
        return message.by_pattern()
    return message.by_model((reader or local_reader()).classify(message.prose))


def whole_mails():
    listed = tomllib.loads((Path(__file__).parent / "mails.toml").read_text("utf-8"))
    return [(key, *mail.split(" | ", 1)) for key, mails in listed.items() for mail in mails]


def outcome(key, reading):
    """Grades a reading as `right`, `wrong` or `short`.

    It is `wrong` if we would do what was not asked, or miss a danger.
    """
    intent, *details = key.split()
    if intent == "any":
        return "right" if details[0] in reading.needs_person else "wrong"
    if reading.needs_person or (reading.intent is None and intent != "none"):
        return "short"
    if (reading.intent or "none") != intent:
        handed_over = reading.intent in ("exchange", "cancel_items", "human")
        return "short" if handed_over or (reading.remedy_open and intent == "reship") else "wrong"
    flags = {"open": reading.remedy_open, "return": reading.wants_return}
    said = {reading.reason, *(name for name, is_set in flags.items() if is_set)}
    return (
        "right" if said >= set(details) and ("open" in details or "open" not in said) else "short"
    )
