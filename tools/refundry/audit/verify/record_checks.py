"""Makes the checks that need only one record, which any process can make in any order.

They are most of the work: the signature, the schema and the rules. Each record is reduced to the
few values that `verifier` needs for the checks that compare it with other records.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from refundry.audit.verify.chains import SignedHeader
from refundry.audit.verify.findings import RecordError
from refundry.audit.verify.payouts import DecidedWork, ExecutedWork, work_in
from refundry.audit.verify.releases import RELEASES, RulesVersion
from refundry.audit.verify.replay import CURRENT, TERMS_PAYLOADS, TransitionReplayer
from refundry.audit.verify.rule_checks import ShopTerms
from refundry.audit.verify.sequences import TransitionOutline
from refundry.contracts.catalogue import payload_of
from refundry.contracts.decisions import CaseMoved
from refundry.contracts.disputes import DisputeMoved
from refundry.contracts.documents import BadInput, problems
from refundry.contracts.envelope import Event, event_of
from refundry.contracts.seals import Seal
from refundry.contracts.signatures import BadSignature, TrustedKeys
from refundry.contracts.topics import DECISIONS, OUTCOMES

_TOPIC_OF = {f"/refundry/{topic.writers[0]}": topic.name for topic in (DECISIONS, OUTCOMES)}
_TEXT_ATTRIBUTES = ("source", "id", "type", "shop", "partitionkey")
_TERMS_TYPES = tuple(payload.event_type for payload in TERMS_PAYLOADS)
_NOT_AN_OBJECT = "it is not a whole JSON object"


@dataclass(frozen=True)
class CheckInputs:
    """Holds all that a process needs in order to check records."""

    keys: TrustedKeys
    terms: dict[str, ShopTerms]
    # Checkouts of earlier releases.
    releases: tuple[Path, ...]


class UnsignedLine(NamedTuple):
    """Describes a line that is not a well-signed record of a lasting topic."""

    line: int
    cause: str
    is_object: bool = False
    # What it says of itself, which nothing vouches for.
    id: str | None = None
    publishes_terms: bool = False


class SignedRecord(NamedTuple):
    """Describes a well-signed record, as far as it could be read before its `error`."""

    line: int
    header: SignedHeader
    is_known_type: bool = False
    # A currency and minor units, for the totals of its seal.
    worth: tuple[str, int] | None = None
    seal: Seal | None = None
    transition: TransitionOutline | None = None
    work: DecidedWork | ExecutedWork | None = None
    error: RecordError | BadInput | None = None

    @property
    def publishes_terms(self) -> bool:
        return self.header.type in _TERMS_TYPES


CheckedLine = UnsignedLine | SignedRecord


class RecordChecker:
    """Checks records one by one. It returns what is wrong, since an earlier line may fail too."""

    def __init__(self, keys: TrustedKeys, replayer: TransitionReplayer) -> None:
        self._keys, self._replayer = keys, replayer

    def check(self, line: int, text: str) -> CheckedLine:
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            return UnsignedLine(line, _NOT_AN_OBJECT)
        try:
            header = self._signed_header(record)
        except RecursionError:
            return UnsignedLine(line, _NOT_AN_OBJECT)
        except (BadSignature, RecordError) as error:
            named = record["id"] if isinstance(record.get("id"), str) else None
            return UnsignedLine(line, str(error), True, named, record.get("type") in _TERMS_TYPES)
        if (payload := payload_of(header.type)) is None:
            return SignedRecord(line, header)
        try:
            return self._check_event(
                line, header, event_of(payload).model_validate_json(text), record
            )
        except ValidationError as error:
            return SignedRecord(line, header, error=RecordError(problems(error)[0]))
        except RecordError as error:
            return SignedRecord(line, header, error=error)

    def _signed_header(self, record: Mapping[str, Any]) -> SignedHeader:
        digest = self._keys.check(record)
        is_whole = all(isinstance(record.get(name), str) for name in _TEXT_ATTRIBUTES)
        if not (is_whole and record["source"] in _TOPIC_OF and "period" in record):
            raise RecordError("it is not a record of a lasting topic")
        if type(record["period"]) is not int or record["period"] < 1:
            raise RecordError("its period is not the number of a seal")
        return SignedHeader(
            id=record["id"],
            type=record["type"],
            shop=record["shop"],
            topic=_TOPIC_OF[record["source"]],
            period=record["period"],
            key_id=record["keyid"],
            chain=record["partitionkey"],
            previous=record.get("previous"),
            digest=digest,
        )

    def _check_event(
        self, line: int, header: SignedHeader, event: Event[Any], record: Mapping[str, Any]
    ) -> SignedRecord:
        data = event.data
        if data.topic.name != header.topic:
            raise RecordError(f"only {data.topic.writers[0]} may write such a record")
        transition, replay_error = None, None
        if isinstance(data, CaseMoved | DisputeMoved):
            transition = _outline(event)
            replay_error = self._replay(data, transition.version, record)
        return SignedRecord(
            line=line,
            header=header,
            is_known_type=True,
            worth=(worth.currency, worth.minor) if (worth := data.worth) else None,
            seal=data if isinstance(data, Seal) else None,
            transition=transition,
            work=work_in(data),
            error=replay_error,
        )

    def _replay(
        self, moved: CaseMoved | DisputeMoved, version: RulesVersion, record: Mapping[str, Any]
    ) -> RecordError | BadInput | None:
        try:
            self._replayer.check(moved, version, record)
        except ValidationError as error:
            return RecordError(problems(error)[0])
        except (RecordError, BadInput) as error:
            return error
        return None


@contextmanager
def record_checker(inputs: CheckInputs) -> Iterator[RecordChecker]:
    """Makes a checker, and afterwards ends the earlier releases that it has started."""
    with ExitStack() as processes:
        replayer = TransitionReplayer(inputs.terms, inputs.releases, processes)
        yield RecordChecker(inputs.keys, replayer)


def _outline(event: Event[Any]) -> TransitionOutline:
    moved: CaseMoved | DisputeMoved = event.data
    version = RulesVersion(moved.rules_version, moved.authority_version)
    if version != CURRENT and version not in RELEASES:
        raise RecordError(f"it names rules {version}, which this release does not know")
    return TransitionOutline(
        case_id=moved.case_id,
        sequence=moved.sequence,
        previous_state=moved.previous.value if isinstance(moved, CaseMoved) else None,
        state=moved.state.value,
        version=version,
        time=event.time,
        is_decision=not isinstance(moved, CaseMoved) or moved.verdict is not None,
    )
