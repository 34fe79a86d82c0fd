"""The lists that questions and results have in common."""

from collections.abc import Iterable

from refundry.contracts.notices import Notice
from refundry.contracts.orders import Units
from refundry.contracts.payouts import Share, ShareResult
from refundry.notifier.phrasebook import Voice


class Speech:
    def __init__(self, notice: Notice, say: Voice) -> None:
        self.notice, self.facts, self.say = notice, notice.facts, say
        self.order = notice.facts.claim.order

    def shares(self, shares: Iterable[Share]) -> str:
        lines = []
        for share in shares:
            made = isinstance(share, ShareResult) and share.status in ("succeeded", "pending")
            lines.append(
                self.say(
                    "share_made" if made else "share",
                    amount=share.amount,
                    destination=self.say(f"to_{share.method}"),
                    reference=getattr(share, "provider_id", None),
                )
            )
        return "\n".join(lines)

    def name_of(self, units: Units) -> str:
        name = self.notice.particulars.line_names.get(units.line_id) or self.say("the_order")
        return f"{units.count} x {name}" if units.count > 1 else name
