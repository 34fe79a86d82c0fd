"""Writes the sentences and lists that several kinds of reply have in common."""

from collections.abc import Iterable, Sequence

from refundry.contracts.codes import Action, ClaimReason, Reason, Rule
from refundry.contracts.money import Money
from refundry.contracts.notices import Notice
from refundry.contracts.orders import Method, Order, Units
from refundry.contracts.payouts import Share, ShareResult
from refundry.notifier.domain.catalog import Messages
from refundry.rules.proposal import sender_is_payer

_MOST_PRODUCTS_NAMED = 5

# The faults that the shop's own records show. The others rest on the customer's word.
RECORDED_FAULTS = (Rule.LOST, Rule.SELLER_CANCELLED, Rule.DUPLICATE_CHARGE, Rule.TECHNICAL_FAILURE)
_CLAIMED_FAULTS = (
    ClaimReason.DAMAGED,
    ClaimReason.WRONG_ITEM,
    ClaimReason.MISSING_ITEM,
    ClaimReason.SERVICE_FAILED,
    ClaimReason.NOT_ARRIVED,
)
# Questions that are put before anything is said about the order.
_BEFORE_THE_ORDER = {Reason.ORDER_MISSING, Reason.ORDER_NOT_FOUND, Reason.CONFIRM_IDENTITY}


def sentences(*parts: str) -> str:
    """Joins the parts that are not empty with spaces."""
    return " ".join(filter(None, parts))


def lines(*parts: str) -> str:
    """Joins the parts that are not empty with line breaks."""
    return "\n".join(filter(None, parts))


def numbered(choices: Iterable[str]) -> list[str]:
    return [f"{place}. {choice}" for place, choice in enumerate(choices, start=1)]


class ReplyWriter:
    """The base of the writers of replies, with the sentences that they share."""

    def __init__(self, notice: Notice, say: Messages) -> None:
        self.notice, self.facts, self.say = notice, notice.facts, say
        self.claim = notice.facts.claim
        self.order = notice.facts.claim.order

    @property
    def own_order(self) -> Order | None:
        """The order's record, if the reader is known to be the one who paid for it."""
        return self.facts.order if sender_is_payer(self.facts) and self.claim.verified else None

    def apology(self, rule: Rule | None = None) -> str:
        """Apologises for what the records show under this rule, or else for what was reported."""
        if rule in RECORDED_FAULTS:
            return self.say(f"sorry_{rule}")
        reason = self.claim.reason
        return self.say(f"sorry_{reason}") if reason in _CLAIMED_FAULTS else ""

    def first_apology(self) -> str:
        """Apologises for what was reported, unless an earlier question has done so."""
        earlier = self.claim.asked_for
        is_news = not earlier or earlier[-1] in (Reason.REASON_MISSING, Reason.CONFIRM_IDENTITY)
        return self.apology() if is_news else ""

    def order_inferred(self) -> str:
        """Names the order that the records chose, in the first reply that is about it."""
        order, claim = self.own_order, self.claim
        if not (order and claim.order_inferred and set(claim.asked_for) <= _BEFORE_THE_ORDER):
            return ""
        return self.say(
            "order_inferred", order=self.with_products(order.id, self.names(order.goods))
        )

    def with_products(self, text: str, products: Sequence[str]) -> str:
        named = [*products[:_MOST_PRODUCTS_NAMED], *["…"] * (len(products) > _MOST_PRODUCTS_NAMED)]
        return f"{text} ({', '.join(named)})" if named else text

    def name_of(self, units: Units, *, counted: bool = False) -> str:
        order, name = self.facts.order, self.notice.particulars.line_names.get(units.line_id)
        if not name:
            name = units.line_id if order and order.goods[1:] else self.say("the_order")
        return self.say.show(f"{units.count} x {name}" if counted or units.count > 1 else name)

    def names(self, items: Sequence[Units]) -> list[str]:
        """Returns the items' names, or none if one lacks a name.

        The rest would pass for the whole list.
        """
        known = all(self.notice.particulars.line_names.get(units.line_id) for units in items)
        return [self.name_of(units) for units in items] if known else []

    def items(self, items: Sequence[Units]) -> str:
        names = self.names(items)
        return lines(self.say("for_items"), *(f"- {name}" for name in names)) if names else ""

    def shares(self, shares: Iterable[Share]) -> str:
        """Lists where money goes, and adds it up if that is more than one place."""
        listed, amounts = [], []
        for share in shares:
            made = isinstance(share, ShareResult) and share.status in ("succeeded", "pending")
            reference = getattr(share, "provider_id", None)
            amounts.append(share.amount)
            listed.append(
                self.say(
                    "share_made" if made and reference else "share",
                    amount=share.amount,
                    destination=self.say(f"to_{share.method}"),
                    reference=reference,
                )
            )
        if len(amounts) > 1:
            listed.append(self.say("in_all", amount=Money.total(amounts, amounts[0].currency)))
        return lines(*listed)

    def refunds(self, order: Order) -> list[str]:
        """Lists when each of the order's refunds was made, for how much and where to."""
        methods = {payment.id: payment.method for payment in order.payments}
        return [
            self.say(
                f"status_{refund.status}",
                amount=refund.amount,
                destination=self.say(f"to_{methods.get(refund.payment_id, Method.OTHER)}"),
                date=refund.at,
                reference=refund.id,
            )
            for refund in order.standing_refunds
        ]

    def return_fee(self) -> str:
        fee = self.notice.return_fee
        return self.say("return_fee", amount=fee) if fee else ""


def is_for_all(action: Action, rule: Rule | None) -> bool:
    """Returns whether a remedy that lists no lines is for all of the order's goods."""
    whole_order = (Action.CANCEL_ORDER, Action.RESHIP)
    return action in whole_order or rule in (Rule.LOST, Rule.SELLER_CANCELLED)
