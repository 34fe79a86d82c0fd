import json

import pytest

from refundry.audit.records import Records
from refundry.audit.verify.findings import BadRecord
from refundry.audit.verify.verifier import verify
from refundry.contracts.signatures import TrustedKeys
from tests.audit.forging import KEYS, PUBLIC, STORED


@pytest.fixture
def records():
    return list(map(json.loads, (STORED / "records.jsonl").read_text().splitlines()))


@pytest.fixture
def check(tmp_path):
    def checked(records, workers=None):
        file = tmp_path / "records.jsonl"
        file.write_text("".join(f"{json.dumps(record)}\n" for record in records))
        pem = PUBLIC + "".join(key.public_pem for key in KEYS.values())
        try:
            return verify(
                Records(file, "records"), TrustedKeys({"keys": pem.encode()}), (), workers
            )
        except BadRecord as bad:
            return bad

    return checked
