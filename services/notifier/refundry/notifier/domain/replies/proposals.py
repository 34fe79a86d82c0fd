"""Writes exactly what a yes would agree to: the action, its items, and the money."""

from collections.abc import Iterator

from refundry.contracts.codes import Action
from refundry.contracts.facts import Proposal
from refundry.contracts.orders import Order, Units
from refundry.notifier.domain.replies.exchanges import ExchangeWriter
from refundry.notifier.domain.replies.parts import (
    ReplyWriter,
    for_items,
    is_a_part,
    is_for_all,
    lines,
    lists_items,
    sentences,
)
from refundry.rules.account import Account


def covered_by(proposal: Proposal, order: Order | None) -> tuple[Units, ...]:
    """Returns the items that a proposal is for, whether or not it lists them."""
    if proposal.lines or not (order and is_for_all(proposal.action, proposal.rule)):
        return proposal.lines
    return order.goods


class ProposalWriter(ReplyWriter):
    """Writes the paragraphs of a question that state its proposal."""

    def paragraphs(self, proposal: Proposal) -> Iterator[str]:
        say, change, verdict = self.say, proposal.deed, self.notice.verdict
        left_out = verdict.left_out if verdict else ()
        if change and proposal.action is Action.EXCHANGE:
            yield from ExchangeWriter(self.notice, say).proposal(proposal, change)
        elif proposal.action is Action.OPEN_RETURN:
            yield lines(say("can_open_return", order=self.order), self.listed(proposal.lines))
            yield self.return_fee()
            yield self.left_out(left_out, "left_out_of_return")
        else:
            yield from self._action(proposal)
            yield (
                self._amount(proposal) if proposal.proof.paid or (change and change.credit) else ""
            )
            yield self.left_out(left_out)
            yield say("rest_follows") if proposal.more_follows else ""

    def _action(self, proposal: Proposal) -> Iterator[str]:
        say, change, order = self.say, proposal.deed, self.facts.order
        goods = order.goods if order else ()
        is_listed = lists_items(proposal.action, proposal.lines, goods)
        key = "reship_items" if is_listed and proposal.action is Action.RESHIP else proposal.action
        action = say(
            f"can_{key}",
            order=self.order,
            amount=proposal.amount,
            date=change.expires_at if change else None,
            address=self.notice.particulars.address,
        )
        then = say("then_refund") if change and proposal.proof.paid else ""
        if is_listed:
            stays = proposal.action is Action.CANCEL_ITEMS and is_a_part(proposal.lines, goods)
            yield lines(action, self.listed(proposal.lines), say("rest_stays") if stays else "")
            yield lines(then, self.shares(proposal.proof.paid))
        else:
            yield lines(sentences(action, then), self.shares(proposal.proof.paid))
            yield self.items(covered_by(proposal, order))

    def _amount(self, proposal: Proposal) -> str:
        """Spells the amount out, with what earlier remedies have taken off the items' prices."""
        parts, order = proposal.breakdown, self.facts.order
        spelled_out = self.made_up_of(proposal.amount, parts)
        if not (order and parts) or parts.in_part:
            return spelled_out
        account = Account(self.facts, order)
        prices = sum(account.price_of(units.line_id, units.count) for units in proposal.lines)
        taken_off = account.money(prices).less(for_items(proposal.amount, parts))
        had = account.money(account.cash + account.credit + account.goods)
        if not taken_off or had < taken_off:
            return spelled_out
        return lines(spelled_out, self.say("amount_less_given", amount=taken_off))
