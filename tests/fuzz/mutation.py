"""Damages valid samples a little, so that most of a parser is reached before anything is wrong."""

import copy
import json
from functools import reduce
from operator import getitem

from hypothesis import strategies as st

# What is a digit, a space, a line end or one letter to one part of Python and not to another.
ODD = [
    *"\0\t\n\r\x0b\x1c\x85\xa0\xad\u200b\u2028\u202e\ufeff²½٣３İıſßKﬁ\u0301😀\"'\\<>&%{}[]#,.;:-"
]
NUMBERS = ["0", "-1", "1.5", "1e400", "1e999999999", "1e99999999999999999999", "NaN", "inf"]
NUMBERS += ["9" * 19, "9" * 40, "9" * 5000, "1." + "0" * 30 + "1"]
MOMENTS = ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "2026-02-30", "2026-03-05"]
VALUES = st.one_of(
    st.sampled_from([None, True, False, [], {}, [[]], [None], {"": {}}, "", " ", "x" * 300]),
    st.sampled_from([0, -1, 1, 2**31, 2**63, 10**15, 10**40, 0.5, 1e308, float("nan")]),
    st.sampled_from([*NUMBERS, *MOMENTS, *ODD, "\ud800", "EUR", "JPY", "usd"]),
    st.text(max_size=8),
)


@st.composite
def edited(draw, samples, pieces=()):
    """Draws a sample with a few stretches cut, repeated or replaced.

    `pieces` are its format's marks.
    """
    text = draw(st.sampled_from(samples))
    new = st.sampled_from([*pieces] * 3 + ODD + NUMBERS) | st.text(max_size=3)
    for _ in range(draw(st.integers(1, 3))):
        start = _place(draw, len(text) + 1)
        end = start + draw(st.sampled_from([0, 0, 1, 2, 5, 30]))
        middle = draw(st.one_of(new, new, st.sampled_from(["", text[start:end] * 3])))
        text = text[:start] + middle + text[end:]
    return text


@st.composite
def saved(draw, texts):
    """Draws a text's bytes, as some program might write them to a file or fail to finish."""
    encoding = draw(st.sampled_from(["utf-8"] * 6 + ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"]))
    raw = draw(texts).encode(encoding, "replace")
    return raw[: _place(draw, len(raw) + 1)] if draw(st.integers(0, 9)) == 9 else raw


@st.composite
def reshaped(draw, documents, values=VALUES):
    """Draws a document with a few members dropped, replaced, doubled or taken from elsewhere."""
    document = copy.deepcopy(draw(st.sampled_from(documents)))
    for _ in range(draw(st.integers(1, 3))):
        if not (paths := list(_paths(document))):
            break
        *above, name = paths[_place(draw, len(paths))]
        parent = reduce(getitem, above, document)
        match draw(st.sampled_from(["replace", "replace", "edit", "drop", "borrow"])), parent[name]:
            case "drop", _:
                del parent[name]
            case "borrow", _:
                lent = reduce(getitem, paths[_place(draw, len(paths))], document)
                parent[name] = copy.deepcopy(lent)
            case "edit", str(text):
                parent[name] = draw(edited([text]))
            case "edit", list(items):
                parent[name] = items + copy.deepcopy(items)
            case _:
                parent[name] = copy.deepcopy(draw(values))
    return document


def as_json(documents):
    """Returns a strategy for JSON that is damaged in its structure, or else in its text."""
    texts = [json.dumps(document) for document in documents]
    written = edited(texts, ["null", '"a":1,', "\\ud800", "\\u0000"])
    return st.one_of(
        reshaped(documents).map(json.dumps), reshaped(documents).map(json.dumps), written
    )


def _place(draw, length):
    # Hypothesis favours small numbers, which would leave the end of a long sample alone.
    return draw(st.integers(0, 2**16)) * 7919 % length


def _paths(value, above=()):
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for name, member in members:
        yield (*above, name)
        if isinstance(member, dict | list):
            yield from _paths(member, (*above, name))
