"""Parses a row's type and status. A type that might be a refund is never skipped."""

import re
from functools import lru_cache

from refundry.admin.statements.cells import InvalidCell
from refundry.admin.statements.layouts import Provider, normalise_words
from refundry.contracts.orders import RefundStatus

REFUND = "refund"
REFUND_FAILURE = "refund_failure"
REFUND_RECEIVED = "refund_received"
ADJUSTMENT = "adjustment"


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


_REFUNDS = _set(
    "refund refunds refunded payment_refund partial_refund full_refund partially_refunded"
    " erstattung ruckerstattung remboursement reembolso rimborso terugbetaling"
    " refunded_bulk refunded_externally refunded_externally_with_info refunded_installment"
)
_FAILURES = _set(
    "refund_failure refund_failed failed_refund refund_reversal refund_reversed refunded_reversed"
    " refund_not_cleared"
)
# Their names speak of refunds or reversals, but they are not a refund of a customer's payment.
_NOT_CUSTOMER_REFUNDS = _set(
    "application_fee_refund platform_earning_refund transfer_refund payment_failure_refund"
    " climate_order_refund chargeback_fee_refund fee_refund refund_fee refund_adjustment"
    " shop_cash_refund_debit shop_cash_refund_debit_reversal partial_capture_reversal"
    " dispute_reversal chargeback_reversal payout_reversal transfer_reversal topup_reversal"
    " charge_failure import_tax_refund vat_refund_credit vat_refund_credit_reversal"
    " lending_capital_refund lending_capital_refund_reversal lending_credit_refund"
    " lending_credit_refund_reversal mass_pay_refund"
)
# Providers keep adding types, so the others are known by a word, which is also their code.
# The more telling words come first: a "payment dispute" is a dispute.
_OTHERS = (
    *("fee", "fees", "dispute", "chargeback", ADJUSTMENT, "payout", "transfer", "reserve"),
    *("reserved", "tax", "vat", "topup", "advance", "financing", "issuing", "climate"),
    *("contribution", "earning", "obligation", "billing", "label", "authorization", "capture"),
    *("charge", "payment", "sale", "purchase", "deposit", "withdrawal", "settlement", "other"),
)
# From the providers that we know, which call a refund a refund, these are safe to pass over too.
_PROVIDERS_OTHERS = (
    *("credit", "debit", "cost", "fx", "conversion", "repayment", "balance", "hold", "funds"),
    *("validation", "transaction", "anomaly", "lending", "duty", "risk", "settled", "item"),
    *("authorisation", "order", "invoice", "request"),
)
_LIKE_A_REFUND = re.compile("refund|erstatt|rembours|reembols|rimbors")
_ELSEWHERE_LIKE_A_REFUND = re.compile("return|revers|credit|void|cancel|reimburs|repay|\\bback")

_STATUSES = {
    name: status
    for status, names in {
        RefundStatus.SUCCEEDED: "succeeded success successful completed complete settled paid"
        " refunded partially_refunded processed done ok erfolgreich abgeschlossen",
        RefundStatus.PENDING: "pending processing in_progress submitted queued requires_action"
        " submitted_for_settlement settling created initiated ausstehend",
        RefundStatus.FAILED: "failed failure error canceled cancelled declined denied rejected"
        " refused reversed voided expired fehlgeschlagen",
    }.items()
    for name in names.split()
}


@lru_cache(maxsize=256)
def parse_type(cell: str, provider: Provider, *, may_be_refund: bool = True) -> str:
    """Returns a code from the lists above, and so never the cell's own text.

    A type that is not known is refused, unless the row's amount shows that it is no refund.
    """
    text = normalise_words(re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", cell))
    code = text.replace(" ", "_")
    if code in _REFUNDS:
        return REFUND
    if code in _FAILURES:
        return REFUND_FAILURE
    if code in _NOT_CUSTOMER_REFUNDS:
        return code
    plain = provider is Provider.OTHER
    if not (_LIKE_A_REFUND.search(text) or (plain and _ELSEWHERE_LIKE_A_REFUND.search(text))):
        present = text.split()
        for word in _OTHERS if plain else _OTHERS + _PROVIDERS_OTHERS:
            if word in present:
                return "reversal" if word == "payment" and "reversal" in present else word
        if code and not may_be_refund:
            return "other"
    raise InvalidCell(
        f"the type is {'not known' if code else 'missing'}, and the row may be a refund;"
        ' write "refund" if it is one, or "other"'
    )


@lru_cache(maxsize=256)
def parse_status(cell: str) -> RefundStatus:
    code = normalise_words(cell).replace(" ", "_")
    if code not in _STATUSES:
        raise InvalidCell(
            f"the refund's status is {'not known' if code else 'missing'};"
            ' write "succeeded", "pending" or "failed"'
        )
    return _STATUSES[code]
