"""What each code means, in words for the support team."""

from refundry.contracts.codes import Reason, Refusal, Rule
from refundry.contracts.reconciliation import BreakKind

RULES = {
    Rule.DUPLICATE_CHARGE: "the same amount was charged again, beyond the order's total",
    Rule.SELLER_CANCELLED: "the shop cancelled the order",
    Rule.TECHNICAL_FAILURE: "the shop's record confirms a technical failure",
    Rule.WITHDRAWAL: "asked within the withdrawal period, and it has not taken place",
    Rule.SERVICE_FAILED: "the customer says that a recent service failed; nothing confirms it",
}

REASONS = {
    Reason.ASKED_FOR_PERSON: "the customer asked for a person",
    Reason.REQUEST_WITHDRAWN: "the customer took the request back",
    Reason.ORDER_MISSING: "we do not have exactly one order number",
    Reason.ORDER_NOT_FOUND: "the shop has no such order",
    Reason.ORDER_OUT_OF_REACH: "it may be older than the 60 days that Refundry is allowed to see",
    Reason.ORDER_UNCLEAR: "the shop's and the provider's records of it cannot be acted on: two "
    "orders share its number, it was paid outside the gateway, or its currencies are mixed",
    Reason.SHOP_UNAVAILABLE: "the shop did not answer; Approve reads the order again",
    Reason.IDENTITY_MISMATCH: "the requester is not the payer; reveal nothing of the order",
    Reason.CONFIRM_IDENTITY: "Zendesk cannot tell that the payer wrote this",
    Reason.NOT_PAID: "no payment has settled",
    Reason.ALREADY_REFUNDED: "the order is refunded in full",
    Reason.NOT_ELIGIBLE: "no rule of the policy applies",
    Reason.REASON_MISSING: "the customer has not said what went wrong",
    Reason.AMOUNT_EXCEEDS_PAID: "the customer asked for more than is left",
    Reason.AMOUNT_UNCLEAR: "the amount on the form could not be read for certain",
    Reason.CONFIRM_ACTION: "the customer has not confirmed this refund",
    Reason.NEEDS_APPROVAL: "the policy wants an approver for this refund",
    Reason.NEEDS_OWNER: "the amount is above what an approver may grant",
    Reason.ORDER_LIMIT: "this order has had a refund already, or an attempt at one",
    Reason.CONVERSATION_LIMIT: "this ticket has had a refund already, or an attempt at one",
    Reason.REPEAT_CUSTOMER: "this customer had another refund recently",
    Reason.CUSTOMER_LIMIT: "it would take this customer over their limit",
    Reason.MANUAL_REVIEW_FLAG: "the shop flagged this order for review",
    Reason.DELIVERY_UNKNOWN: "the shop cannot say whether or when it was delivered",
    Reason.OPEN_COMPLAINT: "another ticket on this order is with a person",
    Reason.RULE_CHECK_UNANSWERED: "the outside rule check did not answer",
    Reason.DAILY_LIMIT: "it would take the shop over today's limit",
    Reason.CURRENCY_UNLIMITED: "the policy sets no limits for this currency",
    Reason.OPEN_DISPUTE: "the payment is disputed, so a refund could pay it back twice",
    Reason.DISPUTE_LOST: "the bank has already taken this payment back",
    Reason.PAUSED: "payouts are paused",
    Reason.ACTION_OFF: "Refundry is not switched on for this kind of request",
    Reason.PAYOUT_IN_PROGRESS: "another refund on this order has no result yet",
    Reason.RULE_CHECK_FORBADE: "the outside rule check forbade it",
    Reason.FACTS_CHANGED: "the facts changed after the last decision, so that was not paid",
    Reason.PAYOUT_FAILED: "the provider declined the refund, or it failed afterwards",
    Reason.PAYOUT_UNKNOWN: "the refund may or may not have been made; do not refund by hand",
    Reason.PAYOUT_OVERDUE: "the refund is still pending at the provider; do not refund by hand",
    Reason.PAYOUT_NOT_SENT: "the refund was stopped before it was sent",
    Reason.PAYOUT_CORRECTED: "the owner corrected this refund in the ledger; tell the customer",
    Reason.LIVE_NOT_ALLOWED: "this is real money, and the shop's settings lack `live = true`",
    Reason.APPEAL: "the customer answered a refusal",
    Reason.CUSTOMER_REPLIED: "the customer wrote again after the case had ended",
    Reason.MESSAGE_UNREADABLE: "the ticket holds more text than Refundry reads",
    Reason.REVIEWER_REJECTED: "a reviewer said no",
    Reason.AGENT_TOOK_OVER: "an agent took the ticket over",
    Reason.TIMED_OUT: "the customer did not answer in time",
    Reason.TICKET_UNREACHABLE: "the ticket could not be written to",
    Reason.NOTICE_OVERDUE: "our last message may not have reached the customer",
    Reason.SHADOW: "Refundry is in shadow mode",
}

REFUSALS = {
    Refusal.NOT_AUTHORISED: "only an approver or the owner may decide, by hand, and never on a "
    "ticket of their own",
    Refusal.STALE: "it does not answer a proposal that is still open",
    Refusal.NOTHING_TO_APPROVE: "there is no refund that could be paid",
    Refusal.PAYOUT_UNRESOLVED: "an earlier refund on this ticket has no result yet",
    Refusal.SHOP_UNAVAILABLE: "the shop did not answer, so the facts could not be read again",
    Refusal.AMOUNT_REQUIRED: "the amount must be typed",
    Refusal.AMOUNT_UNCLEAR: "the amount must be typed by whoever clicks, like 12.50, in the "
    "order's currency",
    Refusal.AMOUNT_TOO_LARGE: "the amount is more than is left on the order",
    Refusal.REASON_REQUIRED: "it needs a reason code",
    Refusal.NEEDS_OWNER: "only the owner may approve this",
    Refusal.BLOCKED: "nobody may approve this as things stand",
}

BREAKS = {
    BreakKind.DECIDED_NOT_BOOKED: "a payout was decided, but the executor has no record of it",
    BreakKind.BOOKED_NOT_DECIDED: "the executor has a payout that decision has no record of",
    BreakKind.BOOKED_OTHERWISE: "the executor's payout is not the one that was decided",
    BreakKind.MISSING_AT_PROVIDER: "the ledger says that a refund was paid; the provider does not",
    BreakKind.MISSING_IN_LEDGER: "the provider paid a refund of ours that the ledger does not show",
    BreakKind.WRONG_AMOUNT: "the provider paid another amount than the ledger shows",
    BreakKind.WRONG_CURRENCY: "the provider paid in another currency than the ledger shows",
    BreakKind.DUPLICATE: "one of our refunds seems to have been paid a second time",
    BreakKind.STUCK_PENDING: "a refund has been pending at the provider for too long",
    BreakKind.STUCK_UNKNOWN: "nobody knows yet whether a refund was made",
    BreakKind.NOT_RECONCILED: "a day could not be reconciled, so nothing is known about it",
}
