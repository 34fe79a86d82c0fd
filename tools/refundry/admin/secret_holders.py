"""Lists who may hold each secret, and writes a folder for each holder with theirs alone."""

import os
from fnmatch import fnmatchcase
from pathlib import Path

from refundry.admin.acls import PARTIES
from refundry.contracts.documents import BadInput, write_errors_as_bad_input
from refundry.contracts.topics import SERVICES
from refundry.runtime.config.settings import KafkaParty, Settings, read_file

_HOLDERS: dict[str, tuple[KafkaParty, ...]] = {
    "*fingerprint_key": ("intake", "decision"),
    "zendesk.*signing_secret": ("intake",),
    "zendesk.*shared_secret": ("intake",),
    "shops.*.backend.signing_secret": ("intake",),
    "shops.*.backend.read[._]*": ("decision",),
    "shops.*.backend.write[._]*": ("executor",),
    "shops.*.labels.api_key": ("executor",),
    "shops.*.labels.webhook_secret": ("intake",),
    "shops.*.rule_check.token": ("decision",),
    "model.api_key": ("understanding",),
    "postgres.admin_url": ("admin",),
    **{f"postgres.passwords.{service}": (service, "admin") for service in SERVICES},
    **{f"signing.private_keys.{service}": (service,) for service in SERVICES},
    **{f"zendesk.{service}.*": (service,) for service in SERVICES},
    **{f"kafka.passwords.{party}": (party,) for party in PARTIES},
}


def holders_of(key: str) -> tuple[KafkaParty, ...]:
    return next((holders for like, holders in _HOLDERS.items() if fnmatchcase(key, like)), ())


def split(settings: Settings, into: Path, owner: int | None) -> dict[KafkaParty, list[str]]:
    """Writes each party's secrets to its own folder, and returns the keys that each was given.

    A secret that has gone is taken back.
    """
    if settings.secrets is None:
        raise settings.mistake("secrets", "missing; name the folder that holds them")
    source = settings.file.parent / settings.secrets
    if source.resolve() in [(into / party).resolve() for party in PARTIES]:
        raise BadInput(f"{into}: the secrets' own folder would be overwritten")
    shares: dict[KafkaParty, dict[str, bytes]] = {party: {} for party in PARTIES}
    for file in sorted(source.iterdir()):
        if (
            file.name.startswith(".")
            or not file.is_file()
            or not (value := read_file(file)).strip()
        ):
            continue
        if not (holders := holders_of(file.name)):
            raise BadInput(f"{file}: not a secret; set it in {settings.file}")
        if file.name == "model.api_key" and any(s.model_worded for s in settings.shops.values()):
            holders += ("notifier",)
        for holder in holders:
            shares[holder][file.name] = value
    for party, share in shares.items():
        with write_errors_as_bad_input(into / party):
            _write(into / party, share, owner)
    return {party: list(share) for party, share in shares.items()}


def _write(folder: Path, share: dict[str, bytes], owner: int | None) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for old in folder.iterdir():
        if holders_of(old.name):
            old.unlink()
    for key, value in share.items():
        (folder / key).touch(mode=0o600, exist_ok=False)
        (folder / key).write_bytes(value)
    if owner is not None:
        for path in (folder, *(folder / key for key in share)):
            os.chown(path, owner, -1)
