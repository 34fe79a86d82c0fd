"""Takes each record through every check, and stops at the first that fails."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from refundry.audit.records import Records
from refundry.audit.scratch import Scratch, scratch
from refundry.audit.verify import custody, payouts, replay
from refundry.audit.verify.findings import BadRecord, Flaw, Summary, TermsLacking
from refundry.contracts.catalogue import payload_of
from refundry.contracts.decisions import CaseMoved, PolicyAdopted, ReviewersAppointed
from refundry.contracts.disputes import DisputeMoved, ResponseEnded
from refundry.contracts.documents import BadInput, problems
from refundry.contracts.envelope import Event, event_of
from refundry.contracts.payouts import PayoutChanged
from refundry.contracts.signatures import TrustedKeys

_TERMS = (PolicyAdopted.event_type, ReviewersAppointed.event_type)


def verify(records: Records, keys: TrustedKeys, releases: tuple[Path, ...] = ()) -> Summary:
    """Checks every record, or raises BadRecord. `releases` are checkouts of earlier releases."""
    with scratch(custody.TABLES + replay.TABLES + payouts.TABLES) as tables, ExitStack() as stack:
        verifier, last = _Verifier(keys, tables, replay.Replay(records, tables, stack, releases)), 0
        for last, text in records.lines("Verifying"):
            verifier.take(last, text)
        if not last:
            raise BadInput(f"{records.name}: there are no records to verify")
        return verifier.conclude(last)


class _Verifier:
    def __init__(self, keys: TrustedKeys, tables: Scratch, replaying: replay.Replay) -> None:
        self._custody = custody.Custody(keys, tables)
        self._replay = replaying
        self._payouts = payouts.Payouts(tables)
        self._summary = Summary()
        self._suspect: BadRecord | None = None

    def take(self, line: int, text: str) -> None:
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise BadRecord(line, None, "it is not a whole JSON object")
        try:
            self._check(line, record, text)
        except TermsLacking as lack:
            self._suspect = self._suspect or _bad(line, record, str(lack))
        except (Flaw, ValidationError) as error:
            cause = problems(error)[0] if isinstance(error, ValidationError) else str(error)
            is_terms = record.get("type") in _TERMS
            raise (None if is_terms else self._suspect) or _bad(line, record, cause) from None

    def conclude(self, last_line: int) -> Summary:
        if self._suspect:
            raise self._suspect
        found = [*self._custody.broken_seals(), *self._payouts.unmatched()]
        found += self._replay.outdated()
        found += [BadRecord(last_line, None, cause) for cause in self._custody.missing_seals()]
        if found:
            raise min(found, key=lambda bad: bad.line)
        self._payouts.sum_up(self._summary)
        self._summary.earlier_rules = self._replay.earlier_rules()
        self._summary.sealed = self._custody.extent()
        return self._summary

    def _check(self, line: int, record: dict[str, Any], text: str) -> None:
        summary = self._summary
        if (digest := self._custody.admit(record)) is None:
            summary.repeats += 1
            return
        kind = payload_of(record["type"])
        event: Event[Any] | None = event_of(kind).model_validate_json(text) if kind else None
        self._custody.count(line, record, digest, event)
        summary.records += 1
        if event is None:
            summary.unknown += 1
        elif isinstance(event.data, CaseMoved):
            self._replay.check(line, event, record)
            self._payouts.ordered(event.data)
            summary.derived += event.data.verdict is not None
        elif isinstance(event.data, DisputeMoved):
            self._replay.check(line, event, record)
            self._payouts.response_ordered(event.data)
            summary.derived += 1
        elif isinstance(event.data, PayoutChanged):
            self._payouts.changed(line, event)
        elif isinstance(event.data, ResponseEnded):
            self._payouts.response_ended(line, event)


def _bad(line: int, record: dict[str, Any], cause: str) -> BadRecord:
    """An id that nothing vouches for must not be able to write on the terminal."""
    named = record.get("id")
    return BadRecord(line, ascii(named)[1:-1][:300] if isinstance(named, str) else None, cause)
