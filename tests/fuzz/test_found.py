"""Inputs that once broke a parser."""

import unicodedata

import pytest
from pydantic import TypeAdapter, ValidationError

from refundry.contracts.documents import BadInput, Duration, read_toml
from refundry.contracts.money import Money
from refundry.contracts.personal_data import word_digests
from refundry.contracts.shop import OrderPattern
from refundry.contracts.signatures import SigningKey, TrustedKeys
from refundry.ports.helpdesk_records import Audit
from refundry.sandbox.scenarios.loading import load
from refundry.understanding.domain.vocabulary import flat
from tests.builders import NOW


@pytest.mark.parametrize("text", ["3650d", "1200d", "0.00002s"])
def test_the_longest_and_shortest_durations_can_be_read_as_they_are_published(text):
    kind = TypeAdapter(Duration)
    duration = kind.validate_python(text)
    assert kind.validate_json(kind.dump_json(duration)) == duration


@pytest.mark.parametrize("major", ["twelve", "inf", "NaN", "1e999999999", f"1.{'0' * 30}1"])
def test_what_is_not_exactly_an_amount_is_a_value_error(major):
    with pytest.raises(ValueError, match=r"not an amount|more decimals"):
        Money.of(major, "USD")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = 1e999999999", "too many digits"),
        ("a = 1e99999999999999999999", "too many digits"),
        (f"a = {'9' * 5000}", "too many digits"),
        ("a." * 40 + "a = 1", "more than 32 parts"),
        ("[" + '"a" . ' * 40 + "a]", "more than 32 parts"),
    ],
    ids=["vast", "exponent", "digits", "key", "header"],
)
def test_toml_that_its_parser_cannot_bear_is_refused_by_name(text, cause):
    with pytest.raises(BadInput, match=f"policy.toml: .*{cause}"):
        read_toml(text.encode(), "policy.toml")


@pytest.mark.parametrize("value", ["!!bool maybe", "!!timestamp soon", "!!int ''", "!!map [a]"])
def test_a_yaml_value_that_belies_its_tag_is_refused_by_name(tmp_path, value):
    (tmp_path / "mine.yaml").write_text(f"shop: {value}")
    with pytest.raises(BadInput, match=r"mine\.yaml: not valid YAML"):
        load(str(tmp_path / "mine.yaml"))


def test_an_order_pattern_that_calls_itself_is_refused():
    with pytest.raises(ValidationError, match="without end"):
        TypeAdapter(OrderPattern).validate_python("(?R)")


def test_a_public_key_that_never_ends_is_refused():
    text = SigningKey().public_pem + "-----BEGIN PUBLIC KEY-----"
    with pytest.raises(BadInput, match="must hold"):
        TrustedKeys({"keys.pem": text.encode()})


def test_an_audit_whose_id_no_event_could_hold_is_refused():
    with pytest.raises(ValidationError, match="id"):
        Audit(id=0, created_at=NOW)


def test_a_run_of_accents_is_never_sorted_as_a_whole(monkeypatch):
    normalize, lengths = unicodedata.normalize, set()
    monkeypatch.setattr(
        unicodedata, "normalize", lambda form, text: lengths.add(len(text)) or normalize(form, text)
    )
    text = "Café" + "\u0301\u0323" * 1000
    assert (flat(text), word_digests(text)) == ("cafe", word_digests("cafe"))
    assert lengths == {1}
