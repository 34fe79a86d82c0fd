"""Records what setup has made, in a file beside the settings, so that it can be undone."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from refundry.connectors.zendesk.configuration import ObjectKind
from refundry.contracts.documents import BadInput, problems, write_errors_as_bad_input
from refundry.runtime.config.settings import Settings, read_file


class _Entries(BaseModel):
    """What was made in one account. Names alone would miss whatever has been renamed since."""

    made: list[tuple[ObjectKind, int | str]] = []
    # Each is a group's id and an agent's.
    memberships: list[tuple[int, int]] = []


class _Accounts(BaseModel):
    accounts: dict[str, _Entries] = {}


class SetupJournal:
    """The objects and group memberships that setup has made in the settings' account."""

    def __init__(self, file: Path, url: str, accounts: _Accounts) -> None:
        self._file, self._accounts = file, accounts
        entries = accounts.accounts.setdefault(url, _Entries())
        self.made, self.memberships = entries.made, entries.memberships

    @classmethod
    def of(cls, settings: Settings) -> Self:
        file = settings.file.with_suffix(".zendesk.json")
        try:
            accounts = _Accounts.model_validate_json(read_file(file) if file.exists() else "{}")
        except ValidationError as error:
            raise BadInput(f"{file}: {problems(error)[0]}. Restore it, or delete it.") from None
        return cls(file, settings.zendesk.url, accounts)

    def save(self) -> None:
        with write_errors_as_bad_input(self._file):
            self._file.write_text(self._accounts.model_dump_json() + "\n", "utf-8")
