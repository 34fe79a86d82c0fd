"""The stored export, and the means to rewrite it as a holder of the private keys could."""

import copy
import hashlib
import json
from collections import Counter, defaultdict
from pathlib import Path

from typer.testing import CliRunner

from refundry.cli.main import app
from refundry.contracts.base import digest
from refundry.contracts.catalogue import decode, payload_of
from refundry.contracts.signatures import SigningKey

STORED = Path(__file__).with_name("export-v1")
PUBLIC = (STORED / "public.pem").read_text()
KEYS = {"/refundry/decision": SigningKey(), "/refundry/executor": SigningKey()}


def refundry(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def first(records, kind, such=lambda data: True):
    return next(r for r in records if r["type"] == f"refundry.{kind}.v1" and such(r["data"]))


def a_payout(records, *, clicked=False):
    def wanted(data):
        return data["payout_id"] and bool(data["facts"]["review"]) == clicked

    return first(records, "case_moved", wanted)


def rewritten(records, keys=KEYS, *, reseal=True):
    """Signs, chains and seals the records anew, as a holder of both private keys could."""
    heads, periods, made = {}, defaultdict(list), {}
    for record in sorted(records, key=lambda record: record["period"]):
        chain, stream = (
            (record["source"], record["partitionkey"]),
            (record["source"], record["shop"]),
        )
        fresh = {
            k: v for k, v in copy.deepcopy(record).items() if k not in ("signature", "previous")
        }
        if "facts_fingerprint" in fresh["data"]:
            fresh["data"]["facts_fingerprint"] = digest(fresh["data"]["facts"])
        if reseal and fresh["type"].endswith("_sealed.v1"):
            fresh["data"] |= seal_of(periods[stream, fresh["data"]["period"]])
        previous = {"previous": heads[chain]} if chain in heads else {}
        value, heads[chain] = keys[record["source"]].sign(fresh | previous)
        periods[stream, record["period"]].append((heads[chain], value))
        made[id(record)] = json.loads(value)
    return [made[id(record)] for record in records]


def seal_of(members):
    totals, types = Counter(), [json.loads(value)["type"] for _, value in members]
    for (_, value), kind in zip(members, types, strict=True):
        if payload_of(kind) and (worth := decode(value).data.worth):
            totals[worth.currency] += worth.minor
    return {
        "counts": Counter(types),
        "totals": [{"currency": currency, "minor": minor} for currency, minor in totals.items()],
        "digest": hashlib.sha256("".join(sorted(d for d, _ in members)).encode()).hexdigest(),
    }
