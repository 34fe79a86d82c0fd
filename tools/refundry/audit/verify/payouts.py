"""Whether everything that the executor did was decided, once, and for that amount."""

import json
from collections.abc import Iterator

from refundry.audit.scratch import Scratch
from refundry.audit.verify.findings import BadRecord, Flaw, Summary
from refundry.contracts.codes import State
from refundry.contracts.decisions import CaseMoved
from refundry.contracts.disputes import DisputeMoved, ResponseEnded
from refundry.contracts.envelope import Event
from refundry.contracts.money import Money
from refundry.contracts.payouts import EntryKind, LedgerAccount, OrderChange, PayoutChanged, Share

TABLES = """
    CREATE TABLE ordered (id TEXT PRIMARY KEY, terms TEXT, approved INT) WITHOUT ROWID;
    CREATE TABLE done (
        id TEXT PRIMARY KEY, terms TEXT, sequence INT, spare INT, line INT, record TEXT
    ) WITHOUT ROWID;
"""
_COSTS = (LedgerAccount.REFUNDS, LedgerAccount.CREDIT_GRANTED)


class Payouts:
    def __init__(self, tables: Scratch) -> None:
        self._run = tables.execute

    def ordered(self, moved: CaseMoved) -> None:
        if moved.payout_id and moved.verdict and (proposal := moved.verdict.proposal):
            terms = _terms(moved.case_id, proposal.action, proposal.deed, proposal.proof.paid)
            self._order(moved.payout_id, terms, approved=moved.facts.review is not None)

    def response_ordered(self, moved: DisputeMoved) -> None:
        if moved.state is State.EXECUTING and not moved.refusal:
            self._order(f"{moved.case_id}/{moved.sequence}", "response", approved=True)

    def changed(self, line: int, event: Event[PayoutChanged]) -> None:
        change = event.data
        terms = _terms(change.case_id, change.action, change.deed, change.shares)
        query = "SELECT terms, sequence, spare, line, record FROM done WHERE id = ?"
        first_terms, sequence, spare, *first = self._run(query, (change.payout_id,)).fetchone() or (
            *(terms, 0, sum(amount.minor for amount in _amounts(change.deed, change.shares))),
            *(line, event.id),
        )
        if change.sequence != sequence + 1:
            raise Flaw(f"it is outcome {change.sequence} of its payout, and follows {sequence}")
        if terms != first_terms and not any(step.corrected_by for step in change.steps):
            raise Flaw("its payout has changed, and no owner is named for that")
        for entry in change.entries:
            if entry.kind is not EntryKind.CORRECT:
                spare -= entry.amount.minor * ((entry.debit in _COSTS) - (entry.credit in _COSTS))
            elif entry.operator is None:
                raise Flaw("a correction has nobody's name")
        if spare < 0:
            raise Flaw("its entries come to more than its payout")
        standing = (change.payout_id, first_terms, change.sequence, spare, *first)
        self._run("REPLACE INTO done VALUES (?, ?, ?, ?, ?, ?)", standing)

    def response_ended(self, line: int, event: Event[ResponseEnded]) -> None:
        ended = (f"{event.data.case_id}/{event.data.transition}", line, event.id)
        self._run("INSERT INTO done VALUES (?, 'response', 1, 0, ?, ?)", ended)

    def unmatched(self) -> Iterator[BadRecord]:
        for line, record, decided in self._run(
            "SELECT line, record, ordered.terms FROM done LEFT JOIN ordered USING (id) "
            "WHERE done.terms IS NOT ordered.terms ORDER BY line LIMIT 1"
        ):
            cause = "it is not what was decided" if decided else "no decision ordered it"
            yield BadRecord(line, record, cause)

    def sum_up(self, summary: Summary) -> None:
        summary.payouts, summary.approved, summary.awaiting_outcome = self._run(
            "SELECT count(done.id), count(done.id) FILTER (WHERE approved), "
            "count(*) - count(done.id) FROM ordered LEFT JOIN done USING (id) "
            "WHERE ordered.terms <> 'response'"
        ).fetchone()

    def _order(self, id_: str, terms: str, *, approved: bool) -> None:
        add = "INSERT OR IGNORE INTO ordered VALUES (?, ?, ?)"
        if not self._run(add, (id_, terms, approved)).rowcount:
            raise Flaw("an earlier decision ordered the same payout")


def _amounts(deed: OrderChange | None, shares: tuple[Share, ...]) -> list[Money]:
    return [*([deed.credit] if deed and deed.credit else []), *(share.amount for share in shares)]


def _terms(case_id: str, action: str, deed: OrderChange | None, shares: tuple[Share, ...]) -> str:
    payments = [share.payment_id for share in shares]
    return json.dumps([case_id, action, payments, list(map(str, _amounts(deed, shares)))])
