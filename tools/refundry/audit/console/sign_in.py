"""Signs readers in. A token is exchanged for a signed cookie, which ends with this process."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Mapping

from itsdangerous import BadData, URLSafeTimedSerializer

COOKIE = "refundry_console"
SESSION_S = 8 * 3600


class Authenticator:
    """Checks tokens, and issues and checks session cookies."""

    def __init__(self, readers: Mapping[str, str]) -> None:
        """Takes the SHA-256 of each reader's token, by the reader's name."""
        self._readers = readers
        self._signer = URLSafeTimedSerializer(
            secrets.token_bytes(32), signer_kwargs={"digest_method": hashlib.sha256}
        )

    def cookie_for(self, token: str) -> str | None:
        """Returns a session cookie, or None if the token is not known."""
        given = hashlib.sha256(token.encode()).hexdigest()
        known = [
            name for name, expected in self._readers.items() if hmac.compare_digest(given, expected)
        ]
        return self._signer.dumps(known[0]) if token and known else None

    def reader_for_cookie(self, cookie: str) -> str | None:
        """Returns the reader's name, or None if the cookie is forged or has expired."""
        try:
            return str(self._signer.loads(cookie, max_age=SESSION_S))
        except BadData:
            return None


def local_address(address: str) -> str:
    """Returns the address to go to after signing in, or `/` if it could be another site's."""
    return address if re.fullmatch(r"/(?!/)[\w./:%?=&+-]*", address, re.ASCII) else "/"
