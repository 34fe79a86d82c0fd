"""Writes a payout's steps as requests to the shop and its gateway."""

from refundry.contracts.payouts import ShareResult
from refundry.contracts.personal_data import Address
from refundry.executor.domain.payout import Payout
from refundry.ports.commerce import OrderChangeRequest
from refundry.ports.gateway import RefundRequest


def change_request(payout: Payout, address_json: bytes | str | None) -> OrderChangeRequest:
    """Returns the request for the order change. An address is kept only with the job."""
    assert payout.deed is not None
    address = Address.model_validate_json(address_json) if address_json else None
    command, change = payout.command, payout.deed
    return OrderChangeRequest(
        command.order,
        change,
        change.key,
        payout.lines_of(change),
        address,
        command.breakdown,
        command.amount if payout.shares else None,
    )


def refund_request(payout: Payout, share: ShareResult) -> RefundRequest:
    """Returns the request for one share. Only the first says what the payout is made of."""
    command = payout.command
    breakdown = command.breakdown if share.key == payout.shares[0].key else None
    return RefundRequest(
        command.order, share.payment_id, share.amount, share.key, payout.lines_of(share), breakdown
    )
