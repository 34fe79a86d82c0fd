"""Converts between Stripe's units and ISO 4217's minor units, which differ for a few currencies."""

from decimal import Decimal

from refundry.contracts.money import Money, decimals
from refundry.ports.errors import Inconclusive

_STRIPE_DECIMALS = {"ISK": 2, "MGA": 0}
# Stripe's documentation gives this one both no decimals and two.
_CONTRADICTORY = "UGX"


def from_stripe(amount: int, currency: str) -> Money:
    """Converts an amount in Stripe's units to money."""
    currency = currency.upper()
    try:
        return Money.of(Decimal(amount).scaleb(-_decimals(currency)), currency)
    except ValueError:
        raise Inconclusive(f"Stripe gave an amount that {currency} cannot hold") from None


def to_stripe(amount: Money) -> int:
    """Converts money to an amount in Stripe's units."""
    units = amount.major.scaleb(_decimals(amount.currency))
    if units != int(units):
        raise Inconclusive(f"Stripe takes no fractions of {amount.currency}")
    return int(units)


def _decimals(currency: str) -> int:
    if currency == _CONTRADICTORY:
        raise Inconclusive(f"Stripe's units for {currency} are not certain")
    return _STRIPE_DECIMALS.get(currency, decimals(currency))
