"""Whether the records are the ones that were written: signed, chained and sealed."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from refundry.audit.scratch import Scratch
from refundry.audit.verify.findings import BadRecord, Flaw, Sealed
from refundry.contracts.envelope import Event
from refundry.contracts.seals import Seal
from refundry.contracts.signatures import BadSignature, TrustedKeys
from refundry.contracts.topics import DECISIONS, OUTCOMES

TABLES = """
    CREATE TABLE records (id TEXT PRIMARY KEY, digest BLOB) WITHOUT ROWID;
    CREATE TABLE chains (key TEXT, topic TEXT, head TEXT, PRIMARY KEY (key, topic)) WITHOUT ROWID;
    CREATE TABLE members (period INT, digest BLOB);
    CREATE INDEX members_by_period ON members (period);
"""
_TOPIC_OF = {f"/refundry/{topic.writers[0]}": topic.name for topic in (DECISIONS, OUTCOMES)}


class _Period:
    def __init__(self, number: int) -> None:
        self.number = number
        self.counts: dict[str, int] = defaultdict(int)
        self.totals: dict[str, int] = defaultdict(int)
        self.seal: tuple[int, Event[Seal]] | None = None


class Custody:
    def __init__(self, keys: TrustedKeys, tables: Scratch) -> None:
        self._keys, self._tables = keys, tables
        self._topic_signed_by: dict[str, str] = {}
        self._periods: dict[tuple[str, str, int], _Period] = {}

    def admit(self, record: Mapping[str, Any]) -> str | None:
        """Its digest, or None for an exact repeat, which Kafka may hold."""
        try:
            digest = self._keys.check(record)
        except BadSignature as error:
            raise Flaw(str(error)) from None
        topic = _TOPIC_OF.get(record.get("source", ""))
        if topic is None or not {"id", "type", "shop", "partitionkey", "period"} <= record.keys():
            raise Flaw("it is not a record of a lasting topic")
        if type(record["period"]) is not int or record["period"] < 1:
            raise Flaw("its period is not the number of a seal")
        if self._topic_signed_by.setdefault(record["keyid"], topic) != topic:
            raise Flaw("its key has also signed for the other service")
        run, short = self._tables.execute, bytes.fromhex(digest)[:16]
        if not run("INSERT OR IGNORE INTO records VALUES (?, ?)", (record["id"], short)).rowcount:
            if run("SELECT digest FROM records WHERE id = ?", (record["id"],)).fetchone() != (
                short,
            ):
                raise Flaw("an earlier record has the same id and says something else")
            return None
        chain = (record["partitionkey"], topic)
        (head,) = run("SELECT max(head) FROM chains WHERE (key, topic) = (?, ?)", chain).fetchone()
        if record.get("previous") != head:
            raise Flaw("the record before it in its chain is missing, or out of order")
        run("REPLACE INTO chains VALUES (?, ?, ?)", (*chain, digest))
        return digest

    def count(
        self, line: int, record: Mapping[str, Any], digest: str, event: Event[Any] | None
    ) -> None:
        topic = _TOPIC_OF[record["source"]]
        if event and event.data.topic.name != topic:
            raise Flaw(f"only {event.data.topic.writers[0]} may write such a record")
        period = self._period(record["shop"], topic, record["period"])
        period.counts[record["type"]] += 1
        member = (period.number, bytes.fromhex(digest))
        self._tables.execute("INSERT INTO members VALUES (?, ?)", member)
        if event and (worth := event.data.worth):
            period.totals[worth.currency] += worth.minor
        if event and isinstance(event.data, Seal):
            self._period(event.shop, topic, event.data.period).seal = line, event

    def broken_seals(self) -> Iterator[BadRecord]:
        for period in self._periods.values():
            if period.seal and (cause := self._against(period.seal[1].data, period)):
                yield BadRecord(period.seal[0], period.seal[1].id, cause)

    def missing_seals(self) -> Iterator[str]:
        """A record of a later period proves that the seal of the one before was written."""
        for shop, topic, number in self._periods:
            before = self._periods.get((shop, topic, number - 1))
            if number > 1 and not (before and before.seal):
                yield f"seal {number - 1} of {shop}'s {topic} is missing, but later records exist"

    def extent(self) -> list[Sealed]:
        found = {
            (shop, topic): Sealed(shop, topic, 0, None, 0)
            for shop in sorted({shop for shop, _, _ in self._periods})
            for topic in _TOPIC_OF.values()
        }
        for (shop, topic, number), period in sorted(self._periods.items()):
            sealed = found[shop, topic]
            if period.seal:
                sealed.seals, sealed.through = number, period.seal[1].data.day
            else:
                # A seal is itself the first record of the next period.
                sealed.unsealed += sum(period.counts.values()) - (number > 1)
        return list(found.values())

    def _period(self, shop: str, topic: str, number: int) -> _Period:
        if (shop, topic, number) not in self._periods:
            self._periods[shop, topic, number] = _Period(len(self._periods))
        return self._periods[shop, topic, number]

    def _against(self, seal: Seal, period: _Period) -> str | None:
        for kind in sorted(seal.counts.keys() | period.counts.keys()):
            said, found = seal.counts.get(kind, 0), period.counts.get(kind, 0)
            if said != found:
                return f"it seals {said} records of type {kind}, and {found} are here"
        if {total.currency: total.minor for total in seal.totals} != period.totals:
            return "its totals are not what its records add up to"
        digest, query = hashlib.sha256(), "SELECT digest FROM members WHERE period = ? ORDER BY 1"
        for (member,) in self._tables.execute(query, (period.number,)):
            digest.update(member.hex().encode())
        return None if digest.hexdigest() == seal.digest else "it seals other records than these"
