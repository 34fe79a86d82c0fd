"""Writes where an order or its refunds are, from the shop's records."""

from collections.abc import Iterator

from refundry.contracts.codes import Action
from refundry.contracts.orders import Fulfilment, Order
from refundry.notifier.domain.replies.parts import ReplyWriter, lines, sentences
from refundry.rules.plans import is_cancelled


class AnswerWriter(ReplyWriter):
    """Writes the reply to a question about where an order or a refund is."""

    def paragraphs(self, action: Action) -> Iterator[str]:
        order = self.facts.order
        assert order is not None
        yield self.order_inferred()
        yield from self._refunds(order) if action is Action.REFUND_STATUS else self._parcels(order)

    def _refunds(self, order: Order) -> Iterator[str]:
        say, listed = self.say, self.refunds(order)
        yield lines(say("status_intro" if listed else "status_none", order=self.order), *listed)
        yield sentences(say("takes_days"), say("just_reply")) if listed else ""

    def _parcels(self, order: Order) -> Iterator[str]:
        say = self.say
        where = "already_cancelled" if is_cancelled(order) else f"track_{order.fulfilment}"
        has_left = order.fulfilment in (Fulfilment.SHIPPED, Fulfilment.DELIVERED)
        since = (
            say("track_since", date=order.fulfilled_at) if has_left and order.fulfilled_at else ""
        )
        yield sentences(say(where, order=self.order), since)
        for parcel in self.notice.particulars.parcels:
            if shown := " ".join(filter(None, (parcel.carrier, parcel.number, parcel.url))):
                yield say("tracking", parcel=shown)
        if is_cancelled(order) and order.standing_refunds:
            yield from self._refunds(order)
