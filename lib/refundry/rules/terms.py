"""A shop's policy file: its terms, their defaults, and the hash that identifies them."""

from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from refundry.contracts.base import Name, fingerprint
from refundry.contracts.codes import Mode, Rule
from refundry.contracts.documents import Amount, Duration, Section, explained, read_toml
from refundry.contracts.money import Currency

Days = Annotated[int, Field(ge=0, le=3650)]
Factor = Annotated[Amount, Field(ge=1)]


class Actions(Section):
    refund: Mode = Mode.SHADOW


class Windows(Section):
    withdrawal_days: Days = 7
    service_days: Days = 30


class Ceilings(Section):
    """The amounts that bound authority in one currency."""

    band_0: Amount
    band_1: Amount
    band_2: Amount
    per_customer: Amount
    per_day: Amount

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if not self.band_0 <= self.band_1 <= self.band_2:
            raise ValueError("band_0, band_1 and band_2 must not decrease")
        return self


class Limits(Ceilings):
    band_0: Amount = Decimal(50)
    band_1: Amount = Decimal(250)
    band_2: Amount = Decimal(1000)
    per_customer: Amount = Decimal(300)
    per_day: Amount = Decimal(2500)
    band_1_inclusive: bool = False
    band_1_days: Days = 14
    # Shops report 91 days of a customer's refunds, so a longer window would miss some.
    customer_days: Annotated[int, Field(ge=0, le=90)] = 90
    repeat_customer: Literal["review", "allow"] = "review"


class SpikeTerms(Section):
    floor: int = Field(default=20, ge=1)
    factor: Factor = Decimal(5)


class Override(Section):
    """Other numbers for some days, both ends included. `per_day` is in the policy's currency."""

    first_day: date
    last_day: date
    per_day: Amount | None = None
    spike_floor: int | None = Field(default=None, ge=1)
    spike_factor: Factor | None = None

    @model_validator(mode="after")
    def _forwards(self) -> Self:
        if self.last_day < self.first_day:
            raise ValueError("last_day is before first_day")
        return self


class Deadlines(Section):
    remind_customer: Duration = timedelta(days=3)
    close: Duration = timedelta(days=7)
    raise_again: Duration = timedelta(days=1)
    shop: Duration = timedelta(minutes=30)
    command: Duration = timedelta(minutes=10)
    pending_payout: Duration = timedelta(days=14)
    notice: Duration = timedelta(hours=4)

    @model_validator(mode="after")
    def _reminds_first(self) -> Self:
        if self.close <= self.remind_customer:
            raise ValueError("close must be longer than remind_customer")
        return self


class Policy(Section):
    version: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9 ._-]{0,63}$")]
    author: Name
    currency: Currency
    rules: tuple[Rule, ...]
    not_eligible: Literal["rejected", "review"] = "review"
    actions: Actions = Actions()
    windows: Windows = Windows()
    limits: Limits = Limits()
    other_currencies: dict[Currency, Ceilings] = Field(default_factory=dict)
    spike: SpikeTerms = SpikeTerms()
    overrides: tuple[Override, ...] = ()
    deadlines: Deadlines = Deadlines()

    @model_validator(mode="after")
    def _unambiguous(self) -> Self:
        if self.currency in self.other_currencies:
            raise ValueError(f"other_currencies: {self.currency} has its limits under [limits]")
        spans = sorted(self.overrides, key=lambda override: override.first_day)
        for earlier, later in pairwise(spans):
            if later.first_day <= earlier.last_day:
                raise ValueError(f"overrides: two of them cover {later.first_day}")
        return self

    @cached_property
    def hash(self) -> str:
        """Covers every value in force, defaults included, and no comment or line ending."""
        return fingerprint(self)

    @property
    def windows_in_force(self) -> dict[str, int]:
        days = {
            Rule.WITHDRAWAL: self.windows.withdrawal_days,
            Rule.SERVICE_FAILED: self.windows.service_days,
        }
        return {rule: days[rule] for rule in self.rules if rule in days}

    def ceilings(self, currency: str, day: date) -> Ceilings | None:
        if currency != self.currency:
            return self.other_currencies.get(currency)
        override = self._override(day)
        if override and override.per_day is not None:
            return self.limits.model_copy(update={"per_day": override.per_day})
        return self.limits

    def spike_terms(self, day: date) -> SpikeTerms:
        override = self._override(day)
        if override is None:
            return self.spike
        return SpikeTerms(
            floor=override.spike_floor or self.spike.floor,
            factor=override.spike_factor or self.spike.factor,
        )

    def _override(self, day: date) -> Override | None:
        return next((o for o in self.overrides if o.first_day <= day <= o.last_day), None)


def read_policy(raw: bytes, source: str) -> Policy:
    with explained(source):
        return Policy.model_validate(read_toml(raw, source))
