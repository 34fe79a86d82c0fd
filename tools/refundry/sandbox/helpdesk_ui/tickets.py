"""A simulated ticket, as an agent would see it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup

from refundry.contracts.codes import ClickAction, State
from refundry.contracts.money import Money
from refundry.ports.helpdesk_records import chosen
from refundry.sandbox.simulators.zendesk.account import Json, SimulatedTicket, SimulatedUser
from refundry.sandbox.simulators.zendesk.api import SimulatedZendesk
from refundry.sandbox.simulators.zendesk.comments import as_displayed
from refundry.sandbox.stores import SandboxShop


@dataclass(frozen=True)
class TimelineEntry:
    """A comment, or a review macro that somebody applied."""

    kind: Literal["customer", "reply", "note", "click"]
    author: str
    at: str
    body: str
    files: tuple[Json, ...] = ()


@dataclass(frozen=True)
class TicketView:
    """The values that the page shows for one ticket."""

    ticket: SimulatedTicket
    store: SandboxShop
    zendesk: SimulatedZendesk

    @property
    def requester(self) -> SimulatedUser:
        return self.zendesk.account.users[self.ticket.properties["requester_id"]]

    @property
    def subject(self) -> str:
        return str(self.ticket.properties.get("subject") or "No subject")

    @property
    def state(self) -> State | None:
        return next((state for state in State if f"refundry_{state}" in self.ticket.tags), None)

    @property
    def has_a_customer(self) -> bool:
        return self.requester.role == "end-user"

    @property
    def is_a_dispute(self) -> bool:
        return "refundry_dispute" in self.ticket.tags

    @property
    def in_review_group(self) -> bool:
        return bool(self.ticket.properties["group_id"] == self.store.helpdesk.review_group)

    @property
    def fields(self) -> dict[str, str]:
        """The fields that hold a value, but for the click's, which appear in the conversation."""
        named = ((name, self.ticket.fields.get(id_)) for name, id_ in self.zendesk.account.fields)
        return {
            name.replace("_", " "): str(value).removeprefix(f"refundry_{name}_")
            for name, value in named
            if value and not name.startswith("click_")
        }

    @property
    def refunds(self) -> list[tuple[str, Money]]:
        """The refunds to this customer, from the gateway's own record and not Refundry's."""
        sales = self.store.order_store.orders_of(self.requester.email or "")
        return [(sale.record.id, amount) for sale in sales for amount in sale.paid_out]

    def timeline(self) -> Iterator[TimelineEntry]:
        """Yields the ticket's comments and clicks in order."""
        account = self.zendesk.account
        for audit in self.ticket.audits:
            author, at = account.users[audit["author_id"]], audit["created_at"]
            is_ours = author is self.zendesk.refundry
            name = "Refundry" if is_ours else author.email or ""
            changes = {e["field_name"]: e["value"] for e in audit["events"] if "field_name" in e}
            for comment in (event for event in audit["events"] if event["type"] == "Comment"):
                markup = comment["html_body"]
                # The simulator has left only the tags that format, with no link, image or script.
                body = Markup(markup) if is_ours else as_displayed(markup)  # noqa: S704
                files = (*comment["attachments"], *self.ticket.inline_images.get(audit["id"], ()))
                if not comment["public"]:
                    yield TimelineEntry("note", name, at, body, files)
                else:
                    is_customer = author.role == "end-user"
                    yield TimelineEntry(
                        "customer" if is_customer else "reply", name, at, body, files
                    )
            macro = chosen(ClickAction, "action", changes.get(str(account.fields.click_action)))
            if macro:
                amount = changes.get(str(account.fields.click_amount)) or ""
                yield TimelineEntry(
                    "click", name, at, f"{macro.replace('_', ' ')} {amount}".strip()
                )
