"""Ed25519 signatures. They cover an event's canonical JSON, so reformatting it breaks none."""

import base64
import hashlib
import re
from collections.abc import Mapping
from typing import Any, Self

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from refundry.contracts.base import canonical
from refundry.contracts.documents import BadInput, decode_text

_PUBLIC_BLOCK = re.compile("-----BEGIN PUBLIC KEY-----[^-]*-----END PUBLIC KEY-----")


class BadSignature(Exception):
    pass


def key_id(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


class SigningKey:
    def __init__(self, key: Ed25519PrivateKey | None = None) -> None:
        self._key = key or Ed25519PrivateKey.generate()
        self.id = key_id(self._key.public_key())

    @classmethod
    def from_pem(cls, pem: str) -> Self:
        try:
            key = serialization.load_pem_private_key(pem.encode(), None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise ValueError("not an unencrypted Ed25519 private key in PEM form")
        return cls(key)

    @property
    def private_pem(self) -> str:
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        return self._key.private_bytes(*form, serialization.NoEncryption()).decode()

    @property
    def public_pem(self) -> str:
        form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        return self._key.public_key().public_bytes(*form).decode()

    def sign(self, event: Mapping[str, Any]) -> tuple[bytes, str]:
        """The signed event, and the digest by which the next record and the seal name it."""
        text = canonical({**event, "keyid": self.id})
        signature = base64.b64encode(self._key.sign(text))
        return text[:-1] + b',"signature":"' + signature + b'"}', hashlib.sha256(text).hexdigest()


class TrustedKeys:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        """Each file, by its name, holds one or more public keys in PEM form."""
        keys = [key for name, raw in files.items() for key in _keys_in(raw, name)]
        self._keys = {key_id(key): key for key in keys}

    def __contains__(self, key: SigningKey) -> bool:
        return key.id in self._keys

    def check(self, event: Mapping[str, Any]) -> str:
        """Returns the event's digest."""
        signature, named = event.get("signature"), event.get("keyid")
        if not (isinstance(signature, str) and isinstance(named, str)):
            raise BadSignature("it is not signed")
        if named not in self._keys:
            raise BadSignature(f"it is signed with a key that is not trusted: {named[:16]!r}")
        text = canonical({name: value for name, value in event.items() if name != "signature"})
        try:
            self._keys[named].verify(base64.b64decode(signature, validate=True), text)
        except (InvalidSignature, ValueError):
            raise BadSignature("its signature does not fit: it was altered or forged") from None
        return hashlib.sha256(text).hexdigest()


def _keys_in(raw: bytes, source: str) -> list[Ed25519PublicKey]:
    text = decode_text(raw, source)
    blocks = _PUBLIC_BLOCK.findall(text)
    try:
        keys = [serialization.load_pem_public_key(block.encode()) for block in blocks]
    except (ValueError, UnsupportedAlgorithm):
        keys = []
    usable = [key for key in keys if isinstance(key, Ed25519PublicKey)]
    if not usable or len(usable) < text.count("-----BEGIN PUBLIC KEY-----"):
        raise BadInput(f"{source}: must hold Ed25519 public keys in PEM form")
    return usable
