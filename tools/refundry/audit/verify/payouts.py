"""Checks that everything that the executor did was decided, once, and for that amount."""

import json
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from refundry.audit.verify.findings import BadRecord, RecordError, VerificationSummary
from refundry.contracts.codes import State
from refundry.contracts.decisions import CaseMoved
from refundry.contracts.disputes import DisputeMoved, ResponseEnded
from refundry.contracts.envelope import Payload
from refundry.contracts.labels import LabelChanged
from refundry.contracts.money import Money
from refundry.contracts.payouts import EntryKind, LedgerAccount, OrderChange, PayoutChanged, Share

TABLES = """
    CREATE TABLE ordered (id TEXT PRIMARY KEY, terms TEXT, approved INT) WITHOUT ROWID;
    CREATE TABLE done (
        id TEXT PRIMARY KEY, terms TEXT, sequence INT, unspent INT, line INT, record TEXT
    ) WITHOUT ROWID;
"""
_COSTS = (LedgerAccount.REFUNDS, LedgerAccount.CREDIT_GRANTED)
# The terms of a response to a dispute, and of a return label, for which no amount is decided.
_RESPONSE, _LABEL = "response", "label"


class DecidedWork(NamedTuple):
    """Describes a payout, a return label or a response to a dispute that a decision ordered."""

    id: str
    # Its case, action, payments and amounts, as one text that can be compared.
    terms: str
    approved: bool


class ExecutedWork(NamedTuple):
    """Describes one of the executor's outcomes. Amounts are in minor units."""

    id: str
    terms: str
    sequence: int = 1
    amount: int = 0
    spent: int = 0
    corrected_by_owner: bool = False
    has_unnamed_correction: bool = False


def work_in(data: Payload) -> DecidedWork | ExecutedWork | None:
    """Extracts what a record ordered or carried out, if it did either."""
    if isinstance(data, CaseMoved):
        if data.payout_id and data.verdict and (proposal := data.verdict.proposal):
            terms = _terms(data.case_id, proposal.action, proposal.deed, proposal.proof.paid)
            return DecidedWork(data.payout_id, terms, approved=data.facts.review is not None)
        for label in data.snapshot.labels if data.snapshot else ():
            if label.transition == data.sequence:
                return DecidedWork(f"{label.payout_id}/label", _LABEL, approved=False)
    elif isinstance(data, LabelChanged):
        return ExecutedWork(f"{data.payout_id}/label", _LABEL, data.sequence)
    elif isinstance(data, PayoutChanged):
        return _payout_outcome(data)
    elif isinstance(data, DisputeMoved):
        if data.state is State.EXECUTING and not data.refusal:
            return DecidedWork(f"{data.case_id}/{data.sequence}", _RESPONSE, approved=True)
    elif isinstance(data, ResponseEnded):
        return ExecutedWork(f"{data.case_id}/{data.transition}", _RESPONSE)
    return None


class PayoutChecks:
    """Matches the executor's outcomes with the decisions. Either may be read first."""

    def __init__(self, tables: sqlite3.Connection) -> None:
        self._execute = tables.execute

    def add_decided(self, work: DecidedWork) -> None:
        if not self._execute("INSERT OR IGNORE INTO ordered VALUES (?, ?, ?)", work).rowcount:
            raise RecordError("an earlier decision ordered the same payout")

    def add_executed(self, line: int, record_id: str, work: ExecutedWork) -> None:
        query = "SELECT terms, sequence, unspent, line, record FROM done WHERE id = ?"
        known = self._execute(query, (work.id,)).fetchone()
        terms, sequence, unspent, *first = known or (work.terms, 0, work.amount, line, record_id)
        if work.sequence != sequence + 1:
            cause = f"it is outcome {work.sequence} of its payout, and follows {sequence}"
            raise RecordError(cause)
        if work.terms != terms and not work.corrected_by_owner:
            raise RecordError("its payout has changed, and no owner is named for that")
        if work.has_unnamed_correction:
            raise RecordError("a correction has nobody's name")
        if work.spent > unspent:
            raise RecordError("its entries come to more than its payout")
        row = (work.id, terms, work.sequence, unspent - work.spent, *first)
        self._execute("REPLACE INTO done VALUES (?, ?, ?, ?, ?, ?)", row)

    def unmatched(self) -> Iterator[BadRecord]:
        """Finds the first outcome that no decision ordered on those terms."""
        for line, record, decided in self._execute(
            "SELECT line, record, ordered.terms FROM done LEFT JOIN ordered USING (id) "
            "WHERE done.terms IS NOT ordered.terms ORDER BY line LIMIT 1"
        ):
            cause = "it is not what was decided" if decided else "no decision ordered it"
            yield BadRecord(line, record, cause)

    def count_into(self, summary: VerificationSummary) -> None:
        summary.payouts, summary.approved, summary.awaiting_outcome = self._execute(
            "SELECT count(done.id), count(done.id) FILTER (WHERE approved), "
            "count(*) - count(done.id) FROM ordered LEFT JOIN done USING (id) "
            "WHERE ordered.terms NOT IN (?, ?)",
            (_RESPONSE, _LABEL),
        ).fetchone()


def _payout_outcome(change: PayoutChanged) -> ExecutedWork:
    spent, has_unnamed_correction = 0, False
    for entry in change.entries:
        if entry.kind is not EntryKind.CORRECT:
            spent += entry.amount.minor * ((entry.debit in _COSTS) - (entry.credit in _COSTS))
        elif entry.operator is None:
            has_unnamed_correction = True
    return ExecutedWork(
        id=change.payout_id,
        terms=_terms(change.case_id, change.action, change.deed, change.shares),
        sequence=change.sequence,
        amount=sum(amount.minor for amount in _amounts(change.deed, change.shares)),
        spent=spent,
        corrected_by_owner=any(step.corrected_by for step in change.steps),
        has_unnamed_correction=has_unnamed_correction,
    )


def _amounts(change: OrderChange | None, shares: tuple[Share, ...]) -> list[Money]:
    credit = [change.credit] if change and change.credit else []
    return credit + [share.amount for share in shares]


def _terms(case_id: str, action: str, change: OrderChange | None, shares: tuple[Share, ...]) -> str:
    amounts = [(amount.minor, amount.currency) for amount in _amounts(change, shares)]
    return json.dumps([case_id, action, [share.payment_id for share in shares], amounts])
