"""Replays a shop's history under another policy, with the limits as they would have stood.

Each decision keeps its recorded facts. Only what the other policy would have changed is changed in
them: the payouts that it would not have made are taken out, and those that it would are put in.
"""

import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from refundry.audit.records import Records
from refundry.audit.temporary_database import temporary_database
from refundry.audit.verify.replay import CURRENT
from refundry.contracts.base import Record, digest
from refundry.contracts.codes import Action, Reason, Rule, State
from refundry.contracts.decisions import CaseMoved
from refundry.contracts.documents import BadInput
from refundry.contracts.facts import Facts, PastPayout, Proposal, Verdict
from refundry.contracts.ids import payout_of, refund_key
from refundry.contracts.money import Money
from refundry.contracts.orders import Refund, RefundStatus
from refundry.rules.days import day_of
from refundry.rules.terms import Policy
from refundry.rules.verdict import decide

_TABLES = """
    CREATE TABLE moves (id TEXT PRIMARY KEY, shop TEXT, at REAL, sequence INT, body BLOB);
    CREATE TABLE flips (case_id TEXT PRIMARY KEY, body TEXT);
    CREATE TABLE unmade (id TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE made (case_id TEXT PRIMARY KEY, order_key TEXT, payer TEXT, body TEXT);
    CREATE INDEX made_by_order ON made (order_key);
    CREATE INDEX made_by_payer ON made (payer);
"""


class Standing(Record):
    state: State
    reasons: tuple[Reason, ...]
    action: Action | None = None
    amount: Money | None = None
    rule: Rule | None = None

    @classmethod
    def of(cls, verdict: Verdict) -> "Standing":
        proposed = dict(verdict.proposal) if verdict.proposal else {}
        return cls(state=verdict.state, reasons=verdict.reasons, **proposed)

    @property
    def gist(self) -> tuple[object, ...]:
        """One more failed gate on a case that a person has anyway is no flip."""
        return self.state, self.action, self.amount, self.rule, Reason.NEEDS_OWNER in self.reasons


class Flip(Record):
    case_id: str
    order: str | None
    was: Standing
    would_be: Standing
    other_rules: bool = False


class _Made(Record):
    payout: PastPayout
    refunds: tuple[Refund, ...]


@dataclass
class Comparison:
    """Minor units, by what became of them and by currency."""

    shop: str
    cases: int = 0
    flips: int = 0
    # Flipped cases that another release decided: the cause may be the rules, and not the policy.
    flips_under_other_rules: int = 0
    was: Counter[tuple[str, str]] = field(default_factory=Counter)
    would_be: Counter[tuple[str, str]] = field(default_factory=Counter)


def backtest(
    records: Records, policy: Policy, shop: str | None, on_flip: Callable[[Flip], None]
) -> Comparison:
    with temporary_database(_TABLES) as tables:
        replay = _Replay(tables, policy.as_if_live(), _load(records, tables, shop))
        (total,) = tables.execute("SELECT count(*) FROM moves").fetchone()
        for done, moved in enumerate(_in_order(tables, replay.found.shop)):
            replay.take(moved)
            if done % 1000 == 0:
                records.progress("Deciding again", done, total)
        replay.conclude(on_flip)
        return replay.found


def _load(records: Records, tables: sqlite3.Connection, shop: str | None) -> str:
    shops = set()
    for _, event in records.events("Reading the history", CaseMoved):
        moved = event.data
        shops.add(event.shop)
        if moved.verdict and not moved.verdict.refusal and shop in (None, event.shop):
            body = zlib.compress(moved.model_dump_json().encode(), 1)
            row = (event.id, event.shop, moved.facts.now.timestamp(), moved.sequence, body)
            tables.execute("INSERT OR IGNORE INTO moves VALUES (?, ?, ?, ?, ?)", row)
    if not shops:
        raise BadInput(f"{records.name}: there are no cases to replay")
    if shop not in shops and (shop or len(shops) > 1):
        raise BadInput(f"--shop: choose one of {', '.join(sorted(shops))}")
    return shop or shops.pop()


def _in_order(tables: sqlite3.Connection, shop: str) -> Iterator[CaseMoved]:
    """Decisions take their time under the shop's lock, so this is the order of their limits."""
    tables.execute("CREATE INDEX moves_in_order ON moves (shop, at, sequence)")
    for (body,) in tables.execute(
        "SELECT body FROM moves WHERE shop = ? ORDER BY at, sequence", (shop,)
    ):
        yield CaseMoved.model_validate_json(zlib.decompress(body))


class _Replay:
    def __init__(self, tables: sqlite3.Connection, policy: Policy, shop: str) -> None:
        self._run, self._policy = tables.execute, policy
        self.found = Comparison(shop)
        # How each day's total differs from the recorded one.
        self._days = Counter[tuple[object, str]]()

    def take(self, moved: CaseMoved) -> None:
        facts, was = moved.facts, moved.verdict
        assert was is not None
        row = self._run("SELECT body FROM flips WHERE case_id = ?", (moved.case_id,)).fetchone()
        self.found.cases += row is None
        flip = Flip.model_validate_json(row[0]) if row and row[0] else None
        would_be = self._verdict(facts, was, flip)
        paid_by = "paid after a click" if facts.review else "paid by itself"
        for totals, verdict in ((self.found.was, was), (self.found.would_be, would_be)):
            if proposal := _paid(verdict):
                totals[paid_by, proposal.amount.currency] += proposal.amount.minor
        differs = would_be is None or Standing.of(was).gist != Standing.of(would_be).gist
        if differs and not facts.shadow:
            self._adjust(moved, _paid(would_be))
        if would_be and not facts.review:
            sides = {"was": Standing.of(was), "would_be": Standing.of(would_be)}
            other_rules = (moved.rules_version, moved.authority_version) != CURRENT
            about = {"case_id": moved.case_id, "order": facts.claim.order}
            flip = Flip(**about, **sides, other_rules=other_rules) if differs else None
        self._run(
            "INSERT INTO flips VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2",
            (moved.case_id, flip and flip.model_dump_json()),
        )

    def conclude(self, on_flip: Callable[[Flip], None]) -> None:
        for (body,) in self._run("SELECT body FROM flips WHERE body IS NOT NULL ORDER BY rowid"):
            flip = Flip.model_validate_json(body)
            self.found.flips += 1
            self.found.flips_under_other_rules += flip.other_rules
            amount, states = flip.would_be.amount, (flip.was.state, flip.would_be.state)
            if amount and states[0] is not State.IN_REVIEW is states[1]:
                self.found.would_be["newly waiting for a person", amount.currency] += amount.minor
            on_flip(flip)

    def _verdict(self, facts: Facts, was: Verdict, flip: Flip | None) -> Verdict | None:
        """None if the case would not have come this far."""
        state = flip.would_be.state if flip else None
        if facts.review:
            # A person who would still have been asked is taken to answer as they did.
            return was if state in (None, State.IN_REVIEW) else None
        if flip and state is State.EXECUTING and flip.was.action is not Action.OPEN_RETURN:
            return None
        return decide(self._as_it_would_stand(facts), self._policy)

    def _adjust(self, moved: CaseMoved, instead: Proposal | None) -> None:
        facts = moved.facts
        day = day_of(facts.now, facts.time_zone)
        if (unmade := moved.worth) is not None:
            self._run("INSERT INTO unmade VALUES (?)", (moved.payout_id,))
            self._days[day, unmade.currency] -= unmade.minor
        if instead is None or facts.order is None:
            return
        self._days[day, instead.amount.currency] += instead.amount.minor
        payout_id = "po_" + digest([moved.case_id, moved.sequence])[:24]
        made = _Made(
            payout=PastPayout(
                **dict(instead),
                id=payout_id,
                case_id=moved.case_id,
                order=facts.order.id,
                at=facts.now,
                resolved=True,
            ),
            refunds=tuple(
                Refund(**dict(s), id=key, key=key, status=RefundStatus.SUCCEEDED, at=facts.now)
                for number, s in enumerate(instead.proof.paid, start=1)
                for key in [refund_key(payout_id, number)]
            ),
        )
        row = (moved.case_id, facts.order.id.upper(), facts.payer, made.model_dump_json())
        self._run("REPLACE INTO made VALUES (?, ?, ?, ?)", row)

    def _as_it_would_stand(self, facts: Facts) -> Facts:
        order, usage = facts.order, facts.usage
        if order is None or usage is None or not self._days:
            return facts

        def stands(payout_id: str | None) -> bool:
            return not self._run("SELECT 1 FROM unmade WHERE id = ?", (payout_id,)).fetchone()

        query = "SELECT body FROM made WHERE order_key = ? OR payer = ?"
        made = [
            _Made.model_validate_json(body)
            for (body,) in self._run(query, (order.id.upper(), facts.payer))
        ]
        here = (one for one in made if one.payout.order.upper() == order.id.upper())
        refunds = [refund for refund in order.refunds if stands(payout_of(refund.key))]
        change = self._days[day_of(facts.now, facts.time_zone), order.currency]
        order = order.model_copy(
            update={
                "refunds": (*refunds, *(refund for one in here for refund in one.refunds)),
                "deeds": tuple(deed for deed in order.deeds if stands(payout_of(deed.key))),
            }
        )
        usage = usage.model_copy(
            update={
                "payouts": (*(p for p in usage.payouts if stands(p.id)), *(m.payout for m in made)),
                "today": Money(minor=max(0, usage.today.minor + change), currency=order.currency),
            }
        )
        others = tuple(refund for refund in facts.other_refunds if stands(payout_of(refund.key)))
        return facts.model_copy(update={"order": order, "usage": usage, "other_refunds": others})


def _paid(verdict: Verdict | None) -> Proposal | None:
    return verdict.proposal if verdict and verdict.state is State.EXECUTING else None
