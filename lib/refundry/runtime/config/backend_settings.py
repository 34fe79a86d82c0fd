"""How a shop and its payment gateway are reached."""

from datetime import timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from refundry.contracts.codes import Action
from refundry.contracts.documents import Duration, Section
from refundry.runtime.config.setting_types import Secret, WebAddress

BackendKind = Literal["http", "stripe", "shopify"]
# Which of a shop's two credentials is meant.
Access = Literal["read", "write"]


class GatewaySettings(Section):
    """The keys that every kind of back end has."""

    key_lifetime: Duration = timedelta(hours=24)
    poll_pending: Duration = timedelta(minutes=1)
    poll_succeeded: Duration = timedelta(hours=24)
    poll_disputes: Duration = timedelta(minutes=15)
    lists_changes: bool = False
    live: bool = False


class ContractShop(GatewaySettings):
    """The keys of a shop that implements the shop contract."""

    url: WebAddress
    read_token: Secret | None = None
    write_token: Secret | None = None
    actions: frozenset[Action] = frozenset()
    # The shop takes a refund's `breakdown` and a return's `reason`. Another might refuse them.
    takes_details: bool = False

    @field_validator("actions")
    @classmethod
    def _release_is_not_listed(cls, actions: frozenset[Action]) -> frozenset[Action]:
        if Action.RELEASE_EXCHANGE in actions:
            raise ValueError("release_exchange comes with exchange, so list only that")
        return actions


class HttpBackend(ContractShop):
    """A shop that implements the whole contract, refunds included."""

    kind: Literal["http"] = "http"


class StripeBackend(ContractShop):
    """A shop on the contract whose payments are at Stripe."""

    kind: Literal["stripe"]
    stripe_url: WebAddress | None = None
    order_metadata: str = "order_id"
    read_key: Secret | None = None
    write_key: Secret | None = None
    signing_secret: Secret | None = None
    # Events bring the news. Polling only backs them up.
    poll_pending: Duration = timedelta(minutes=15)
    poll_succeeded: Duration = timedelta(days=7)


class ShopifyApp(Section):
    """An app's client credentials, or else an older app's permanent token."""

    client_id: str | None = None
    client_secret: Secret | None = None
    access_token: Secret | None = None


class OrderTags(Section):
    """The names of the Shopify tags that mean something to the rules."""

    technical_failure: str = "technical_failure"
    manual_review: str = "manual_review"
    lost: str = "lost"
    final_sale: str = "final_sale"


class ShopifyBackend(GatewaySettings):
    """A Shopify store, with one app for reading and one for writing."""

    kind: Literal["shopify"]
    url: WebAddress
    read: ShopifyApp = ShopifyApp()
    write: ShopifyApp = ShopifyApp()
    tags: OrderTags = OrderTags()
    lists_changes: bool = True


def _http_unless_told(values: object) -> object:
    return {"kind": "http"} | values if isinstance(values, dict) else values


BackendSettings = Annotated[
    HttpBackend | StripeBackend | ShopifyBackend,
    Field(discriminator="kind"),
    BeforeValidator(_http_unless_told),
]
