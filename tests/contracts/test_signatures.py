"""Signatures agree with OpenSSL's, and canonical JSON with the standard library's."""

import base64
import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from refundry.contracts.base import canonical
from refundry.contracts.signatures import BadSignature, SigningKey, TrustedKeys

OPENSSL_KEY = Ed25519PrivateKey.generate()
KEY = SigningKey(OPENSSL_KEY)
TRUSTED = TrustedKeys({"key": KEY.public_pem.encode()})
AWKWARD = {"é": "\x7f\ud800😀", "z": [2**70, 1e16, 1e-5, float("nan")], "a": None}


def test_canonical_json_never_changes():
    assert canonical(AWKWARD) == (
        rb'{"a":null,"z":[1180591620717411303424,1e+16,1e-05,NaN],'
        rb'"\u00e9":"\u007f\ud800\ud83d\ude00"}'
    )


def test_a_signature_is_the_one_that_openssl_makes():
    value, digest = KEY.sign(AWKWARD)
    expected = OPENSSL_KEY.sign(canonical(AWKWARD | {"keyid": KEY.id}))
    assert base64.b64decode(json.loads(value)["signature"]) == expected
    assert TRUSTED.check(json.loads(value)) == digest


@pytest.mark.parametrize("length", [0, 63, 65])
def test_a_signature_of_another_length_is_refused(length):
    signed = json.loads(KEY.sign({"id": "1"})[0])
    resized = (base64.b64decode(signed["signature"]) + b"{")[:length]
    with pytest.raises(BadSignature, match="altered or forged"):
        TRUSTED.check(signed | {"signature": base64.b64encode(resized).decode()})
