"""The fast way to read and write a record gives exactly what the standard library does."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from refundry.audit.verify.fast_json import parse
from refundry.contracts.base import canonical
from tests.audit.forging import STORED

TEXTS = st.text(st.characters(max_codepoint=127)) | st.text(st.characters(exclude_categories=()))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=8,
)


@given(st.builds(json.dumps, VALUES, ensure_ascii=st.booleans()))
@example('{"b": 1, "a": {"B": 2, "": 3, "a\\n": 4, "aa": 5}, "b": "\\/\\b\\f\\r\\t\\"\\\\"}')
@example(f"[-0, {2**63}, {2**64}, {-(2**63) - 1}, {10**400}]")
@example('["\x7f"]')
@example('["\\ud800", "\\u00e9"]')
@example("[1e16, 1E-5, 1.0]")
@example("[NaN, -Infinity]")
def test_any_value_has_the_same_canonical_bytes(text):
    value, write = parse(text)
    assert write(value) == canonical(json.loads(text))


@pytest.mark.parametrize("text", ["[1,]", "01", '"\t"', '"\\x"', "{} {}", "[\f]", "1" * 5000])
def test_what_the_standard_library_refuses_is_refused(text):
    with pytest.raises(ValueError, match=r"char|digits"):
        parse(text)


def test_a_transition_takes_the_fast_way():
    lines = (STORED / "records.jsonl").read_text().splitlines()
    assert {parse(line)[1] is canonical for line in lines if "/case_moved/" in line} == {False}
