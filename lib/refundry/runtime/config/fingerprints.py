"""Makes the keyed fingerprints that are stored in place of e-mail addresses and photos."""

import hashlib
import hmac

from refundry.contracts.mailboxes import exact_address, mailbox_of
from refundry.runtime.config.settings import Settings


def email_fingerprint(key: str, email: str | None) -> str | None:
    """Returns an address's HMAC, which ignores letter case and surrounding space."""
    address = exact_address(email)
    if not address:
        return None
    return hmac.new(key.encode(), address.encode(errors="replace"), "sha256").hexdigest()


class Fingerprints:
    """Fingerprints addresses with a deployment's keys.

    While a key is being replaced, an address has a fingerprint under each of the two.
    """

    def __init__(self, settings: Settings) -> None:
        names = ["previous_fingerprint_key"] * bool(settings.previous_fingerprint_key)
        self._keys = [settings.secret(name) for name in (*names, "fingerprint_key")]

    def of(self, email: str | None) -> tuple[str, ...]:
        """Returns an address's fingerprints, the older key's first, or none without an address."""
        return tuple(filter(None, (email_fingerprint(key, email) for key in self._keys)))

    def of_mailbox(self, email: str | None) -> tuple[str, ...]:
        """Returns the fingerprints that all spellings of an address share: its plainest one's."""
        return self.of(mailbox_of(email))

    def of_photo(self, content: bytes) -> tuple[str, ...]:
        """Returns the fingerprints of a file's exact content."""
        return self.of(f"photo {hashlib.sha256(content).hexdigest()}")

    def older_and_newer(self, email: str | None) -> tuple[str | None, str | None]:
        """Returns the same in fixed places, with None for each that there is not."""
        *_, older, newer = None, None, *self.of(email)
        return older, newer

    @property
    def key_ids(self) -> tuple[str, ...]:
        """Identifies each key, by its fingerprint of a fixed text."""
        return self.of("not an address")
