"""Whether each decision follows from its own facts and policy, which no signature proves."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from refundry.audit.records import Records
from refundry.audit.scratch import Scratch
from refundry.audit.verify.findings import Flaw, TermsLacking
from refundry.contracts.base import digest
from refundry.contracts.codes import Role, State
from refundry.contracts.decisions import CaseMoved, PolicyAdopted, ReviewersAppointed
from refundry.contracts.disputes import DisputeMoved
from refundry.contracts.facts import Verdict
from refundry.contracts.tickets import Click
from refundry.rules import authority, policy
from refundry.rules.approval import role_of
from refundry.rules.evidence import assess
from refundry.rules.terms import Policy
from refundry.rules.transitions import is_allowed
from refundry.rules.verdict import decide

TABLES = "CREATE TABLE cases (id TEXT PRIMARY KEY, sequence INT, state TEXT) WITHOUT ROWID;"


class Replay:
    def __init__(self, records: Records, tables: Scratch) -> None:
        """Terms travel under another key than cases, so they are gathered first.

        Their signatures are checked in their turn, like those of all other records.
        """
        self._tables = tables
        self._policies: dict[tuple[str, str], Policy] = {}
        self._reviewers: dict[str, list[ReviewersAppointed]] = defaultdict(list)
        self._unread: dict[tuple[str, str], dict[str, Any]] = {}
        kinds = (PolicyAdopted, ReviewersAppointed)
        for _, event in records.events("Finding the policies", *kinds, lenient=True):
            if isinstance(event.data, PolicyAdopted):
                self._unread[event.shop, digest(event.data.policy)] = event.data.policy
            else:
                self._reviewers[event.shop].append(event.data)

    def case(self, shop: str, moved: CaseMoved, raw_facts: Mapping[str, Any]) -> None:
        if self._advance(moved) != moved.previous:
            raise Flaw("it does not start from the state in which the case was left")
        if not is_allowed(moved.previous, moved.trigger, moved.state):
            raise Flaw(f"{moved.previous} cannot become {moved.state} on {moved.trigger}")
        if digest(raw_facts) != moved.facts_fingerprint:
            raise Flaw("its fingerprint is not that of its facts")
        terms = self._policy(shop, moved.policy_hash)
        if moved.verdict is None:
            if moved.payout_id:
                raise Flaw("it orders a payout without a verdict")
            return
        if (moved.rules_version, moved.authority_version) != (policy.VERSION, authority.VERSION):
            raise Flaw("it was decided under rules that this release cannot replay")
        if (derived := decide(moved.facts, terms)) != moved.verdict:
            raise Flaw(f"its facts and policy give another verdict: {_in_brief(derived)}")
        pays = derived.state is State.EXECUTING and not moved.facts.shadow
        followed = derived.refusal or moved.facts.shadow or moved.state is derived.state
        if not followed or pays != bool(moved.payout_id):
            raise Flaw("what was done is not what its verdict says")
        review = moved.facts.review
        if pays and review:
            self._require_appointed(shop, review.click, review.role)
            if moved.agent_id != review.click.user_id:
                raise Flaw("it names someone else than the one who clicked")
        elif pays and derived.proposal and (derived.proposal.band or 0) >= 2:
            raise Flaw(f"a payout in band {derived.proposal.band} has nobody's name")

    def dispute(self, shop: str, moved: DisputeMoved) -> None:
        self._advance(moved)
        if assess(moved.facts, self._policy(shop, moved.policy_hash)) != moved.assessment:
            raise Flaw("its facts and policy give another assessment")
        if moved.state is State.EXECUTING and not moved.refusal:
            if moved.click is None:
                raise Flaw("a response to a dispute has nobody's name")
            self._require_appointed(shop, moved.click, moved.role)

    def _advance(self, moved: CaseMoved | DisputeMoved) -> str:
        """Returns the state in which the case was left."""
        query = "SELECT sequence, state FROM cases WHERE id = ?"
        last = self._tables.execute(query, (moved.case_id,)).fetchone() or (0, State.UNDECIDED)
        if moved.sequence != last[0] + 1:
            raise Flaw(f"it is transition {moved.sequence} of its case, and follows {last[0]}")
        standing = (moved.case_id, moved.sequence, moved.state.value)
        self._tables.execute("REPLACE INTO cases VALUES (?, ?, ?)", standing)
        return str(last[1])

    def _policy(self, shop: str, hash_: str) -> Policy:
        if (shop, hash_) not in self._policies:
            if (shop, hash_) not in self._unread:
                raise TermsLacking("the policy that it names is missing, or was altered")
            self._policies[shop, hash_] = Policy.model_validate(self._unread[shop, hash_])
        return self._policies[shop, hash_]

    def _require_appointed(self, shop: str, click: Click, role: Role | None) -> None:
        """By any published list: replicas take up a new one at slightly different times."""
        roles = (role_of(click, reviewers) for reviewers in self._reviewers[shop])
        if role is None or not click.by_independent_agent or role not in roles:
            raise TermsLacking(f"user {click.user_id} was never appointed to approve it")


def _in_brief(verdict: Verdict) -> str:
    proposal = verdict.proposal
    parts = [
        verdict.state,
        *verdict.reasons,
        *((proposal.amount, proposal.rule) if proposal else ()),
    ]
    return ", ".join(str(part) for part in parts if part)
