"""Tells a reviewer of earlier rejections, chargebacks and photos, and of the shop's lists."""

from datetime import datetime

from refundry.contracts.abuse import PastRejection
from refundry.contracts.facts import Facts, Usage
from refundry.contracts.ids import ticket_of
from refundry.contracts.orders import Order
from refundry.rules.abuse import is_about
from refundry.rules.days import day_of

_LISTS = {
    "blocked": "The customer is on the shop's block list.",
    "allowed": "The customer is on the shop's allow list.",
}


def abuse_history(facts: Facts, order: Order, usage: Usage) -> list[str]:
    """Returns a sentence for each thing that is remembered of the order or its customer."""

    def day(moment: datetime) -> str:
        return day_of(moment, facts.time_zone).isoformat()

    def ticket(case_id: str) -> str:
        return "this ticket" if case_id == facts.case_id else f"ticket {ticket_of(case_id)}"

    def claim(rejection: PastRejection) -> str:
        if is_about(order, rejection.order):
            return "a claim on this order"
        return "this customer's claim" + f" on order {rejection.order}" * bool(rejection.order)

    return [
        *(
            f"On {day(one.at)}, in {ticket(one.case_id)}, a reviewer rejected {claim(one)}, with "
            f"the reason “{one.reason.replace('_', ' ')}”."
            for one in usage.rejections
        ),
        *(
            f"On {day(one.at)}, this customer's payment for order {one.order} was disputed as "
            "fraud."
            for one in usage.chargebacks
        ),
        *(
            f"On {day(one.at)}, in {ticket(one.case_id)}, the same photo was sent for order "
            f"{one.order}."
            for one in usage.photo_uses
        ),
        *([_LISTS[usage.listed]] if usage.listed else []),
    ]
