"""Who may look. A token is exchanged for a signed cookie, which ends with this process."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Mapping

from itsdangerous import BadData, URLSafeTimedSerializer

COOKIE = "refundry_console"
SESSION_S = 8 * 3600


class Door:
    def __init__(self, readers: Mapping[str, str]) -> None:
        """`readers` gives the SHA-256 of each one's token."""
        self._readers = readers
        self._signer = URLSafeTimedSerializer(
            secrets.token_bytes(32), signer_kwargs={"digest_method": hashlib.sha256}
        )

    def cookie_for(self, token: str) -> str | None:
        shown = hashlib.sha256(token.encode()).hexdigest()
        known = [name for name, kept in self._readers.items() if hmac.compare_digest(shown, kept)]
        return self._signer.dumps(known[0]) if token and known else None

    def reader_with(self, cookie: str) -> str | None:
        try:
            return str(self._signer.loads(cookie, max_age=SESSION_S))
        except BadData:
            return None


def own_page(address: str) -> str:
    """Where to go after signing in: never another site."""
    return address if re.fullmatch(r"/(?!/)[\w./:%?=&+-]*", address, re.ASCII) else "/"
