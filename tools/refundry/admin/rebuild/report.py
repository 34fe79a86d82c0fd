"""Words the report that `refundry rebuild` prints."""

from dataclasses import dataclass, field
from datetime import date

from refundry.contracts.codes import OperationReason
from refundry.contracts.operations import Pause


@dataclass
class RebuildReport:
    """What a rebuild did, and what it leaves for the operator to do."""

    records: int = 0
    cases: int = 0
    payouts: int = 0
    # For each shop, its pause and its today.
    pauses: dict[str, tuple[Pause, date]] = field(default_factory=dict)
    handed_over: list[str] = field(default_factory=list)
    unlinked: list[str] = field(default_factory=list)
    unrecorded: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [f"Put back {self.records} records: {self.cases} cases, {self.payouts} payouts."]
        for meaning, cases in (
            ("Could not be rebuilt exactly, and go to a person", self.handed_over),
            ("Paid someone who never wrote, so count against no customer's limit", self.unlinked),
            ("Acted on a decision that never reached Kafka; check each by hand", self.unrecorded),
        ):
            lines += [f"{meaning}: {', '.join(cases)}"] if cases else []
        lines.append("Payouts are paused. Start the services that you stopped, and then run:")
        for shop, (pause, today) in self.pauses.items():
            days = f"--day {pause.reconcile_from} --to {today}"
            lines.append(f"  refundry reconcile --shop {shop} {days}")
            lines.append(f"  refundry ops resume --shop {shop} --reason resolved")
            if pause.reason is not OperationReason.RESTORED:
                lines[-1] += f"  # Careful: it was paused already, for {pause.reason}."
        return "\n".join(lines)
