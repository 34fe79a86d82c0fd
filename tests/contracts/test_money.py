import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from refundry.contracts.money import Money
from refundry.contracts.typed_amount import TypedAmount


@pytest.mark.parametrize(
    ("major", "currency", "minor"),
    [("45.00", "USD", 4500), ("500", "JPY", 500), ("1.234", "KWD", 1234), ("500.00", "ISK", 500)],
)
def test_minor_units_follow_the_currency(major, currency, minor):
    assert Money.of(major, currency).minor == minor


def test_an_amount_is_never_rounded():
    with pytest.raises(ValueError, match="more decimals"):
        Money.of("0.005", "USD")


@pytest.mark.parametrize("minor", [45.0, "4500", -1, True, 10**16])
def test_minor_units_are_a_whole_number_that_json_holds_exactly(minor):
    with pytest.raises(ValidationError):
        Money(minor=minor, currency="USD")


@pytest.mark.parametrize("combine", [Money.__add__, Money.__lt__, Money.__le__, Money.less])
def test_currencies_are_never_mixed(combine):
    with pytest.raises(ValueError, match="USD with EUR"):
        combine(Money.of("1", "USD"), Money.of("1", "EUR"))


@pytest.mark.parametrize(
    ("typed", "currency", "major"),
    [
        ("380", "USD", "380"),
        (" $380.5 ", "USD", "380.50"),
        ("380,50", "EUR", "380.50"),
        ("1,840.00 usd", "USD", "1840"),
        ("1.840,00 €", "EUR", "1840"),
        ("1\u00a0840,00", "EUR", "1840"),
        ("CHF 1'840.00", "CHF", "1840"),
        ("1,840", "USD", "1840"),
        ("60,000", "JPY", "60000"),
        ("1.840", "KWD", "1.840"),
        ("1,234,567.89", "USD", "1234567.89"),
    ],
)
def test_an_amount_is_read_as_people_type_it(typed, currency, major):
    assert TypedAmount.read(typed).to_money(currency) == Money.of(major, currency)


@pytest.mark.parametrize(
    "typed",
    ["1.840", "0", "-5", "€12", "12 EUR", "lots", "1e3", "12.345.6", "1,84,0", "10 20", "0.001"],
)
def test_an_amount_that_is_open_to_doubt_is_no_amount(typed):
    assert TypedAmount.read(typed).to_money("USD") is None


def test_a_card_number_typed_as_an_amount_is_not_kept():
    assert TypedAmount.read("4242 4242 4242 4242") == TypedAmount()


@given(st.text("0123456789.,' $€USDeur-", max_size=24) | st.text(max_size=8))
def test_no_typing_makes_the_reader_raise(typed):
    amount = TypedAmount.read(typed).to_money("USD")
    assert amount is None or amount.minor > 0
