"""An e-mail address is kept only as a keyed fingerprint."""

import hmac
import unicodedata


def email_fingerprint(key: str, email: str | None) -> str | None:
    """Equal for addresses that differ only in letter case or surrounding space.

    `lower`, not `casefold`: folding would make "strasse" the same mailbox as "straße".
    """
    address = unicodedata.normalize("NFC", email or "").strip().lower()
    if not address:
        return None
    return hmac.new(key.encode(), address.encode(errors="replace"), "sha256").hexdigest()
