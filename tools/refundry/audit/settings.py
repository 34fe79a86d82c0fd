"""Defines the auditor's settings. A deployment's whole settings file is accepted too."""

from decimal import Decimal
from pathlib import Path

from pydantic import Field
from pydantic_settings import SettingsConfigDict

from refundry.contracts.base import Digest, Name, Record
from refundry.contracts.documents import Amount, Section
from refundry.contracts.money import Currency
from refundry.runtime.config.setting_types import WebAddress
from refundry.runtime.config.settings import FileSettings, Kafka, Namespace


class ConsoleReader(Section):
    """Identifies someone who may sign in to the console."""

    token_sha256: Digest


class ReportSettings(Section):
    """Holds the `[audit]` section: the console's readers and archive, and the savings estimate."""

    readers: dict[Name, ConsoleReader] = Field(default_factory=dict)
    archive: Path | None = None
    minutes_saved: Amount = Decimal(10)
    cost_per_minute: Amount = Decimal("0.50")
    cost_currency: Currency = "USD"


class _ZendeskAddress(Record):
    url: WebAddress | None = None


class AuditSettings(FileSettings):
    """Says where Kafka and Zendesk are, and holds the `[audit]` section."""

    model_config = SettingsConfigDict(extra="ignore")

    namespace: Namespace = "refundry"
    kafka: Kafka | None = None
    zendesk: _ZendeskAddress = _ZendeskAddress()
    audit: ReportSettings = ReportSettings()
