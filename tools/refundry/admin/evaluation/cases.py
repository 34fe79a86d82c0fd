"""Reads and writes files of evaluation cases.

A case is the facts of one request and its known outcome. A file has one on each line.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, field_validator, model_validator

from refundry.audit.records import Progress, Records, no_progress
from refundry.contracts.base import ShopId
from refundry.contracts.codes import Action, Reason, Rule
from refundry.contracts.documents import BadInput, Section, problems, write_errors_as_bad_input
from refundry.contracts.facts import Facts
from refundry.contracts.money import Money
from refundry.contracts.shop import TimeZone
from refundry.rules.presets import ORDER_PATTERNS

SHIPPED = Path(__file__).with_name("shipped.jsonl")

_TIME_ZONE: TypeAdapter[str] = TypeAdapter(TimeZone)

# `ask` is a question to the customer. `refer` is for what only a person can say.
Decision = Literal["grant", "decline", "ask", "refer"]
Help = Literal["required", "allowed", "unwanted"]


class KnownOutcome(Section):
    """The outcome that a case should have.

    A detail that is left out is not known, and is not scored.
    """

    decision: Decision
    help: Help
    action: Action | None = None
    amount: Money | None = None
    rule: Rule | Literal["none"] | None = None
    reasons: tuple[Reason, ...] = ()

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.decision == "grant" and self.action is None:
            raise ValueError("a grant needs an action")
        if self.decision != "grant" and (self.action, self.amount, self.rule) != (None,) * 3:
            raise ValueError("only a grant has an action, an amount or a rule")
        if self.decision == "refer" and self.help != "required":
            raise ValueError('what is referred needs "help": "required"')
        return self


class KnownCase(Section):
    """The facts of one request, with the outcome that it should have."""

    name: str = Field(min_length=1, max_length=200)
    shop: ShopId | None = None
    preset: str | None = None
    known: KnownOutcome
    facts: Facts

    @field_validator("preset")
    @classmethod
    def _is_a_preset(cls, preset: str | None) -> str | None:
        if preset not in (None, *ORDER_PATTERNS):
            raise ValueError(f"choose from {', '.join(ORDER_PATTERNS)}")
        return preset

    @field_validator("facts")
    @classmethod
    def _can_be_judged(cls, facts: Facts) -> Facts:
        if facts.review:
            raise ValueError("review: a case holds the facts before anyone clicked")
        if facts.order and facts.usage is None:
            raise ValueError("usage: missing, and an order cannot be judged without it")
        try:
            _TIME_ZONE.validate_python(facts.time_zone)
        except ValidationError as error:
            raise ValueError(f"time_zone: {problems(error)[0]}") from None
        return facts

    @property
    def line(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


def read_cases(file: Path, progress: Progress = no_progress) -> Iterator[tuple[str, KnownCase]]:
    """Yields each case of a file, after its place as an error message would name it."""
    for number, line in Records(file, str(file), progress).lines("Reading the cases"):
        place = f"{file}: line {number}"
        if "\N{REPLACEMENT CHARACTER}" in line:
            raise BadInput(f"{place}: not UTF-8; save the file as UTF-8")
        try:
            # An event may gain fields. Here, a misspelt fact would silently become its default.
            yield place, KnownCase.model_validate_json(line, extra="forbid")
        except ValidationError as error:
            cause = problems(error)[0].replace(" at line 1 column ", " at column ")
            raise BadInput(f"{place}: {cause}") from None


def add_cases(file: Path, cases: Iterable[KnownCase]) -> int:
    """Adds to a file the cases whose names are new, all or none. Returns how many that was."""
    target = file.resolve()
    if target.exists() and not target.is_file():
        raise BadInput(f"{file}: cannot be written: not a regular file")
    draft, names, added = target.with_name(f".{target.name}.new"), set(), 0
    with write_errors_as_bad_input(file):
        try:
            with draft.open("w", encoding="utf-8") as out:
                if target.exists():
                    names = {case.name for _, case in read_cases(file)}
                    out.writelines(f"{line}\n" for _, line in Records(file, str(file)).lines(""))
                for case in cases:
                    if case.name not in names:
                        names.add(case.name)
                        out.write(f"{case.line}\n")
                        added += 1
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    return added
