"""Works out which units of an order can still be refunded, and what they are worth."""

from collections import Counter
from collections.abc import Iterable

from refundry.contracts.facts import Facts
from refundry.contracts.money import Money
from refundry.contracts.orders import LineKind, Order, Units
from refundry.rules.terms import Policy


class Goods:
    """The goods of one order, with the units that are refunded, returned or claimed."""

    def __init__(self, facts: Facts, order: Order, policy: Policy) -> None:
        self._order, self._policy, self._claim = order, policy, facts.claim
        self._lines = {line.id: line for line in order.lines_of(LineKind.GOODS)}
        ours = Counter[str]()
        for payout in facts.usage.payouts if facts.usage else ():
            if payout.amount and payout.order.upper() == order.id.upper():
                ours.update({units.line_id: units.count for units in payout.lines})
        # The shop may or may not have counted ours among its own.
        self._refunded = {id_: max(line.refunded, ours[id_]) for id_, line in self._lines.items()}

    @property
    def unrefunded(self) -> tuple[Units, ...]:
        return self._up_to({id_: line.quantity for id_, line in self._lines.items()})

    @property
    def singled_out(self) -> tuple[Units, ...]:
        """The lines that the customer named, with all their units where no count was given."""
        asked = {units.line_id: units.count for units in self._claim.lines}
        return self._up_to({id_: done + asked.get(id_, 0) for id_, done in self._refunded.items()})

    @property
    def uncounted(self) -> Units | None:
        """A line that is certainly meant, and of whose several units any number may be."""
        if self._claim.lines:
            meant = [u for u in self.singled_out if u.line_id in self._claim.uncounted]
        else:
            meant = list(self.unrefunded) if len(self._lines) == 1 else []
        return next((units for units in meant if units.count > 1), None)

    @property
    def named(self) -> tuple[Units, ...]:
        """The units that are certainly meant. Empty while a line or a count is in doubt."""
        if self.uncounted:
            return ()
        if self._claim.lines:
            return self.singled_out
        return self.unrefunded if len(self._lines) == 1 else ()

    @property
    def returned_units(self) -> tuple[Units, ...]:
        return self.returnable(
            self._up_to({id_: line.returned for id_, line in self._lines.items()})
        )

    def returnable(self, lines: Iterable[Units]) -> tuple[Units, ...]:
        """Returns those of the lines that the policy takes back."""
        accepted = self._policy.returns.final_sale == "accept"
        return tuple(
            units for units in lines if accepted or not self._lines[units.line_id].final_sale
        )

    def worth(self, lines: tuple[Units, ...]) -> Money:
        """Returns the price of these units.

        It includes the shipping if they are the last of the goods and the policy refunds it then.
        """
        amounts = [self._lines[u.line_id].worth(u.count, self._refunded[u.line_id]) for u in lines]
        if lines and lines == self.unrefunded and self._policy.returns.shipping == "whole_order":
            amounts += [line.price for line in self._order.lines_of(LineKind.SHIPPING)]
        return Money.total(amounts, self._order.currency)

    def _up_to(self, reaching: dict[str, int]) -> tuple[Units, ...]:
        counts = {
            id_: min(reaching[id_], line.quantity) - self._refunded[id_]
            for id_, line in self._lines.items()
        }
        return tuple(Units(line_id=id_, count=count) for id_, count in counts.items() if count > 0)


def is_whole_order(order: Order, lines: Iterable[Units]) -> bool:
    bought = {line.id: line.quantity for line in order.lines_of(LineKind.GOODS)}
    return {units.line_id: units.count for units in lines} == bought
