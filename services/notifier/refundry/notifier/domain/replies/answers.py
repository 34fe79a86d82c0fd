"""Writes where an order or its refunds are, from the shop's records."""

from collections.abc import Iterator

from refundry.contracts.codes import Action
from refundry.contracts.orders import Fulfilment, Method, Order, Shipment, Units
from refundry.notifier.domain.replies.parts import ReplyWriter, lines, sentences, whereabouts
from refundry.rules.plans import is_cancelled

_HAS_LEFT = (Fulfilment.SENT, Fulfilment.SHIPPED, Fulfilment.DELIVERED)
_FOR_AN_ITEM = (*_HAS_LEFT, Fulfilment.PENDING, Fulfilment.LOST, Fulfilment.NO_SHIPPING)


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
        refunded = {refund.payment_id for refund in order.standing_refunds}
        methods = [p.method for p in order.payments if p.id in refunded] or [Method.OTHER]
        yield sentences(self.takes_days(methods), say("just_reply")) if listed else ""

    def _parcels(self, order: Order) -> Iterator[str]:
        say = self.say
        key = "already_cancelled" if is_cancelled(order) else f"track_{order.fulfilment}"
        where = say(key, order=self.order)
        if order.fulfilment is Fulfilment.MIXED:
            yield lines(where, *self.shortened([*whereabouts(order)], self._item))
        elif order.fulfilment in _HAS_LEFT and order.fulfilled_at:
            yield sentences(where, say("track_since", date=order.fulfilled_at))
        else:
            yield where
        parcels = self.notice.particulars.parcels
        shown = [" ".join(filter(None, (p.carrier, p.number, p.url))) for p in parcels]
        yield from self.shortened([*filter(None, shown)], lambda one: say("tracking", parcel=one))
        if is_cancelled(order) and order.standing_refunds:
            yield from self._refunds(order)

    def _item(self, found: tuple[Units, Shipment]) -> str:
        units, shipment = found
        status = shipment.status if shipment.status in _FOR_AN_ITEM else Fulfilment.SENT
        where = self.say(f"item_{status}", item=self.name_of(units))
        if status not in _HAS_LEFT or shipment.at is None:
            return where
        key = "item_came_on" if status is Fulfilment.DELIVERED else "item_left_on"
        return sentences(where, self.say(key, date=shipment.at))
