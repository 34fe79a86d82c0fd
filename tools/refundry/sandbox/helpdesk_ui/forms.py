"""The forms that the page sends. Their fields are as loose as Zendesk's: Refundry must cope."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from refundry.contracts.codes import ClaimReason, ClickAction, Intent, Remedy, ReviewReason
from refundry.contracts.documents import Section


def _check_address(email: str) -> str:
    name, at, domain = email.partition("@")
    if not (name and at and domain) or "@" in domain or len(email.split()) > 1:
        raise ValueError("write an address like ana@example.com")
    return email


Short = Annotated[str, Field(max_length=200)]


class CommentForm(Section):
    """A customer's comment, perhaps with a photo."""

    text: str
    photo: bool = False


class RequestForm(CommentForm):
    """A new ticket, sent through the refund form or as an e-mail."""

    channel: Literal["form", "email"] = "form"
    email: Annotated[Short, AfterValidator(_check_address)]
    subject: Short | None = None
    signed_out: bool = False
    order: Short | None = None
    request: Intent = Intent.REFUND
    reason: ClaimReason | None = None
    remedy: Remedy | None = None
    amount: Short | None = None
    items: Short | None = None
    variant: Short | None = None

    @property
    def form(self) -> dict[str, str | None] | None:
        fields = {"order", "request", "reason", "remedy", "amount", "items", "variant"}
        return self.model_dump(mode="json", include=fields) if self.channel == "form" else None


class MacroForm(Section):
    """A review macro, and the agent who applies it."""

    by: Literal["approver", "owner", "outsider"]
    action: ClickAction
    amount: Short | None = None
    reason: ReviewReason | None = None
