"""Loads only the settings that an import of past tickets needs, and no key that can write."""

from typing import Any

from pydantic import model_validator

from refundry.admin.unfinished import UnfinishedSettings
from refundry.contracts.documents import merged
from refundry.runtime.config.settings import Settings

# Nothing connects to these.
_UNUSED_SERVERS = {
    "kafka": {"brokers": "kafka.example:9092"},
    "postgres": {"url": "postgresql://postgres.example/refundry"},
}
_WRITERS = {"write_token", "write_key", "write", "notifier", "executor", "labels", "signing"}


class TrialSettings(UnfinishedSettings):
    """Settings that need no Kafka, no PostgreSQL and no id from `refundry zendesk setup`.

    Credentials for writing are dropped if they are given, so nothing can send them.
    """

    @model_validator(mode="before")
    @classmethod
    def _for_reading_only(cls, values: dict[str, Any]) -> dict[str, Any]:
        kept = _without_writers(values)
        return merged({"zendesk": {"url": "https://zendesk.example"}}, kept) | _UNUSED_SERVERS


def shop_meant(settings: Settings, name: str | None) -> str:
    """Returns the shop that was named, or else the only one. Raises BadInput."""
    names = ", ".join(settings.shops)
    if name is None and len(settings.shops) > 1:
        raise settings.mistake("shops", f"name one with --shop: {names}")
    if name is not None and name not in settings.shops:
        raise settings.mistake("shops", f"there is no {name}; there is {names}")
    return name or names


def with_order_field(settings: Settings, field_id: int) -> Settings:
    """Returns the settings with one of the shop's own ticket fields as that of the order number."""
    fields = settings.zendesk.fields.model_copy(update={"order": field_id})
    zendesk = settings.zendesk.model_copy(update={"fields": fields})
    return settings.model_copy(update={"zendesk": zendesk})


def _without_writers(values: dict[str, Any], *, of_shops: bool = False) -> dict[str, Any]:
    return {
        key: _without_writers(value, of_shops=key == "shops") if isinstance(value, dict) else value
        for key, value in values.items()
        if of_shops or key not in _WRITERS
    }
