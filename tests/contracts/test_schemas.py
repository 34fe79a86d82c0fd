import copy
import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from refundry.admin.schemas import documents, export, incompatibilities
from refundry.contracts.base import canonical, canonical_record
from refundry.contracts.catalogue import PAYLOADS, decode
from refundry.contracts.compatibility import breaking_changes
from refundry.contracts.documents import BadInput
from refundry.contracts.topics import TOPICS
from refundry.rules.terms import Policy

PUBLISHED = Path(__file__).parents[2] / "contracts" / "schemas"
# Events as they were first published. Lines are added for new types, and never changed.
SAMPLES = Path(__file__).with_name("events-v1.jsonl").read_text().splitlines()
COMMAND = "refundry.action_ordered.v1.json"


def test_no_published_schema_is_broken():
    assert incompatibilities(PUBLISHED) == []


def test_the_published_schemas_are_current():
    published = {file.name: json.loads(file.read_text()) for file in PUBLISHED.iterdir()}
    assert published == json.loads(json.dumps(documents())), "run `make schemas`"


def test_events_as_first_published_are_still_read_and_fit_their_schemas():
    for line in SAMPLES:
        schema = json.loads((PUBLISHED / f"{decode(line).type}.json").read_text())
        jsonschema.validate(json.loads(line), schema)
    assert {type(decode(line).data) for line in SAMPLES} == set(PAYLOADS)


def test_a_consumer_ignores_fields_that_it_does_not_know():
    event = json.loads(SAMPLES[0])
    later = event | {"addedlater": "x", "data": event["data"] | {"added_later": 1}}
    assert decode(json.dumps(later)) == decode(SAMPLES[0])


def changed(change):
    old = documents()[COMMAND]
    new = copy.deepcopy(old)
    change(new["$defs"])
    return old, new


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda d: d["Share"]["properties"].pop("method"), "shares[].method: the field is gone"),
        (lambda d: d["Money"]["properties"]["minor"].update(type="number"), "minor: type was"),
        (lambda d: d["Money"]["properties"]["minor"].update(maximum=5), "minor: maximum was"),
        (lambda d: d["Share"]["required"].append("fee"), "fee: changed between required"),
        (lambda d: d["Share"]["required"].remove("amount"), "amount: changed between required"),
        (lambda d: d["Method"]["x-extensible-enum"].remove("card"), "the code card is gone"),
    ],
)
def test_an_incompatible_change_is_found(change, said):
    assert any(said in found for found in breaking_changes(*changed(change)))


def test_an_optional_field_or_a_code_may_be_added():
    def add(definitions):
        definitions["Share"]["properties"]["fee"] = {"type": "integer"}
        definitions["Method"]["x-extensible-enum"].append("cash")

    assert breaking_changes(*changed(add)) == []


def test_exporting_refuses_to_overwrite_a_schema_that_it_would_break(tmp_path):
    _, earlier = changed(lambda d: d["Share"]["properties"].update(fee={"type": "integer"}))
    (tmp_path / COMMAND).write_text(json.dumps(earlier))
    with pytest.raises(BadInput, match="fee: the field is gone"):
        export(tmp_path)
    assert json.loads((tmp_path / COMMAND).read_text()) == earlier


def test_each_service_declares_exactly_the_topics_that_it_may_read_and_write():
    allowed = {
        f"{party}.{action}.{topic.name}"
        for topic in TOPICS
        for action, parties in (("send", topic.writers), ("receive", topic.readers))
        for party in parties
    }
    assert documents()["asyncapi.json"]["operations"].keys() == allowed


def test_no_record_has_a_float_which_the_fast_writer_would_spell_otherwise():
    for model in (*PAYLOADS, Policy):
        assert '"number"' not in json.dumps(model.model_json_schema(mode="serialization")).replace(
            '"number": ', ""
        )


@settings(max_examples=200, derandomize=True)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
        max_leaves=8,
    )
)
@example({"b": "".join(map(chr, range(127))), "a": 2**70})
@example("\x7f")
def test_a_record_is_written_exactly_in_its_canonical_form(document):
    assert canonical_record(document) == canonical(document)
