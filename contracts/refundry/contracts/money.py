"""The type for money: a whole number of minor units in one currency."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cache
from typing import Annotated, Self

from pydantic import Field, StringConstraints

from refundry.contracts.base import Record

CURRENCY = r"^[A-Z]{3}$"
Currency = Annotated[str, StringConstraints(pattern=CURRENCY)]

# Below 2^53, so that every JSON reader holds an amount exactly.
MAX_MINOR_UNITS = 10**15
MinorUnits = Annotated[int, Field(strict=True, ge=0, le=MAX_MINOR_UNITS)]

# ISO 4217 gives every other currency two decimals.
_NO_DECIMALS = "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF"
_THREE_DECIMALS = "BHD IQD JOD KWD LYD OMR TND"
_DECIMALS = dict.fromkeys(_NO_DECIMALS.split(), 0) | dict.fromkeys(_THREE_DECIMALS.split(), 3)


def decimals(currency: str) -> int:
    """Returns how many decimal places a currency has."""
    return _DECIMALS.get(currency, 2)


class Money(Record):
    """An amount that is never negative. Mixing currencies is an error, never a conversion."""

    minor: MinorUnits
    currency: Currency

    @classmethod
    def of(cls, major: Decimal | str, currency: str) -> Self:
        """Builds an amount from major units. Raises ValueError if it would need rounding."""
        try:
            exact = Decimal(major)
            # Arithmetic keeps 28 digits, so only a comparison shows that none was lost.
            rounded = exact.quantize(Decimal(1).scaleb(-decimals(currency)))
        except ArithmeticError:
            raise ValueError(f"{major} is not an amount") from None
        if rounded != exact:
            raise ValueError(f"{major} has more decimals than {currency} allows")
        return cls(minor=int(rounded.scaleb(decimals(currency))), currency=currency)

    @classmethod
    def at_most(cls, major: Decimal, currency: str) -> Self:
        """Returns the largest amount that a limit in major units allows."""
        return cls(minor=int(major.scaleb(decimals(currency))), currency=currency)

    @classmethod
    def total(cls, amounts: Iterable["Money"], currency: str) -> "Money":
        return sum(amounts, _zero(currency))

    @property
    def major(self) -> Decimal:
        return Decimal(self.minor).scaleb(-decimals(self.currency))

    def less(self, other: "Money") -> "Money":
        """Subtracts `other`, stopping at zero."""
        if not (taken := self._minor_of(other)):
            return self
        return Money(minor=max(0, self.minor - taken), currency=self.currency)

    def allocate(self, weights: Sequence[int]) -> list["Money"]:
        """Splits the amount in proportion to the weights. The parts always add up to the whole."""
        whole, running, given, parts = sum(weights), 0, 0, []
        for weight in weights:
            running += weight
            due = self.minor * running // whole if whole else 0
            parts.append(Money(minor=due - given, currency=self.currency))
            given = due
        return parts

    def __add__(self, other: "Money") -> "Money":
        added = self._minor_of(other)
        return Money(minor=self.minor + added, currency=self.currency) if self.minor else other

    def __lt__(self, other: "Money") -> bool:
        return self.minor < self._minor_of(other)

    def __le__(self, other: "Money") -> bool:
        return self.minor <= self._minor_of(other)

    def __bool__(self) -> bool:
        return self.minor > 0

    def __str__(self) -> str:
        return f"{self.major} {self.currency}"

    def _minor_of(self, other: "Money") -> int:
        if other.currency != self.currency:
            raise ValueError(f"cannot combine {self.currency} with {other.currency}")
        return other.minor


@cache
def _zero(currency: str) -> Money:
    # The rules mostly add up one amount or none, and making a model costs more than the sum.
    return Money(minor=0, currency=currency)
