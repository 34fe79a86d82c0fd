"""What an auditor needs to know: where Kafka is. A deployment's whole settings file will do."""

from decimal import Decimal
from pathlib import Path

from pydantic import Field
from pydantic_settings import SettingsConfigDict

from refundry.contracts.base import Digest, Name, Record
from refundry.contracts.documents import Amount, Section
from refundry.contracts.money import Currency
from refundry.runtime.config.setting_types import WebAddress
from refundry.runtime.config.settings import FileSettings, Kafka, Namespace


class Reader(Section):
    """Someone who may sign in to the console."""

    token_sha256: Digest


class Audit(Section):
    readers: dict[Name, Reader] = Field(default_factory=dict)
    archive: Path | None = None
    minutes_saved: Amount = Decimal(10)
    cost_per_minute: Amount = Decimal("0.50")
    cost_currency: Currency = "USD"


class _HelpDesk(Record):
    url: WebAddress | None = None


class AuditSettings(FileSettings):
    model_config = SettingsConfigDict(extra="ignore")

    namespace: Namespace = "refundry"
    kafka: Kafka | None = None
    zendesk: _HelpDesk = _HelpDesk()
    audit: Audit = Audit()
