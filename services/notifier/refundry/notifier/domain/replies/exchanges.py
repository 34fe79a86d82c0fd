"""Writes about an exchange: the choice of a variant, the proposal, and what was arranged."""

from collections.abc import Iterator, Sequence

from refundry.contracts.facts import Option, Proposal
from refundry.contracts.orders import Units
from refundry.contracts.payouts import OrderChange
from refundry.notifier.domain.replies.parts import MOST_CHOICES, ReplyWriter, lines, numbered
from refundry.rules.account import Account
from refundry.rules.actions.exchange import difference_for
from refundry.rules.counts import as_counts


class ExchangeWriter(ReplyWriter):
    """Writes the paragraphs that several kinds of reply have about an exchange."""

    def choices(self, proposal: Proposal, options: Sequence[Option]) -> list[str]:
        """Numbers the variants on offer, each with any difference that would be refunded."""
        assert self.facts.order is not None
        account, counts = Account(self.facts, self.facts.order), as_counts(proposal.lines)
        variants = {v.id: v for v in self.facts.variants if v.line_id in counts}
        bought = next(variant for variant in variants.values() if variant.bought)

        def choice(variant_id: str) -> str:
            name = self._variant_name(variant_id)
            if amount := difference_for(account, counts, bought, variants[variant_id]):
                return self.say("variant_cheaper", variant=name, amount=amount)
            return self.say.show(name)

        listed = numbered(choice(o.variant) for o in options[:MOST_CHOICES] if o.variant)
        rest = len(options[MOST_CHOICES:])
        return [*listed, self.say("more_items", count=rest)] if rest else listed

    def on_a_pick(self, change: OrderChange) -> str:
        """Says that picking a variant is agreement, and to what."""
        key = "pick_exchange_return" if change.with_return else "pick_exchange"
        return self.say(key, order=self.order)

    def proposal(self, proposal: Proposal, change: OrderChange) -> Iterator[str]:
        key = "can_exchange_return" if change.with_return else "can_exchange"
        yield lines(self.say(key, order=self.order), self.terms(change, proposal.lines))
        if proposal.proof.paid:
            yield lines(self.say("difference_now"), self.shares(proposal.proof.paid))
        yield self._difference_later(change)

    def opened(self, change: OrderChange, items: Sequence[Units]) -> Iterator[str]:
        yield lines(self.say("exchange_opened", order=self.order), self.terms(change, items))
        yield self._difference_later(change)

    def terms(self, change: OrderChange, items: Sequence[Units]) -> str:
        """Says what is exchanged for what."""
        if not (items and change.variant):
            return ""
        units, name = items[0], self._variant_name(change.variant)
        variant = f"{units.count} x {name}" if units.count > 1 else name
        return self.say("exchange_terms", item=self.name_of(units), variant=variant)

    def _difference_later(self, change: OrderChange) -> str:
        return self.say("difference_later", amount=change.difference) if change.difference else ""

    def _variant_name(self, variant_id: str) -> str:
        return self.notice.particulars.variant_names.get(variant_id) or variant_id
