"""Checks that each transition follows the one before it, and the rules that it names."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from itertools import permutations
from pathlib import Path
from typing import Any

from refundry.audit.records import Records
from refundry.audit.scratch import Scratch
from refundry.audit.verify.findings import BadRecord, EarlierRules, Flaw
from refundry.audit.verify.release_process import ReleaseProcess, release_process
from refundry.audit.verify.releases import RELEASES, RulesVersion
from refundry.audit.verify.rule_checks import RuleChecks, ShopTerms
from refundry.contracts.base import digest
from refundry.contracts.codes import State
from refundry.contracts.decisions import CaseMoved, PolicyAdopted, ReviewersAppointed
from refundry.contracts.disputes import DisputeMoved
from refundry.contracts.envelope import Event
from refundry.rules import authority, policy

TABLES = """
    CREATE TABLE cases (
        id TEXT PRIMARY KEY, sequence INT, state TEXT, rules INT, authority INT
    ) WITHOUT ROWID;
"""
CURRENT = RulesVersion(policy.VERSION, authority.VERSION)


@dataclass
class _Use:
    """Where one version of the rules appears in one shop's records."""

    first_period: int
    last_period: int
    # The line and id of a record in the last period.
    last_record: tuple[int, str]
    last_at: datetime
    records: int = 0


class Replay:
    def __init__(
        self, records: Records, tables: Scratch, processes: ExitStack, releases: tuple[Path, ...]
    ) -> None:
        """Terms travel under another key than cases, so they are gathered first.

        Their signatures are checked in their turn, like those of all other records.
        """
        self._tables, self._processes, self._releases = tables, processes, releases
        self._terms = defaultdict[str, ShopTerms](lambda: {"policies": {}, "reviewers": []})
        kinds = (PolicyAdopted, ReviewersAppointed)
        for _, event in records.events("Finding the policies", *kinds, lenient=True):
            if isinstance(event.data, PolicyAdopted):
                self._terms[event.shop]["policies"][digest(event.data.policy)] = event.data.policy
            else:
                self._terms[event.shop]["reviewers"].append(event.data.model_dump(mode="json"))
        self._current = RuleChecks(self._terms)
        self._earlier: dict[RulesVersion, ReleaseProcess] = {}
        self._uses = defaultdict[str, dict[RulesVersion, _Use]](dict)

    def check(self, line: int, event: Event[Any], record: Mapping[str, Any]) -> None:
        """Raises Flaw. `record` is the event as it was signed."""
        moved: CaseMoved | DisputeMoved = event.data
        version = RulesVersion(moved.rules_version, moved.authority_version)
        if version != CURRENT and version not in RELEASES:
            raise Flaw(f"it names rules {version}, which this release does not know")
        left_in = self._advance(moved, version)
        self._note_use(line, event, version)
        if isinstance(moved, CaseMoved):
            if left_in != moved.previous:
                raise Flaw("it does not start from the state in which the case was left")
            if digest(record["data"]["facts"]) != moved.facts_fingerprint:
                raise Flaw("its fingerprint is not that of its facts")
        if version == CURRENT:
            self._current.check(event.shop, moved)
            return
        if version not in self._earlier:
            started = release_process(version, self._terms, self._releases)
            self._earlier[version] = self._processes.enter_context(started)
        self._earlier[version].check(record)

    def outdated(self) -> Iterator[BadRecord]:
        """Finds records under rules that their shop had left behind before an earlier seal."""
        for uses in self._uses.values():
            for older, newer in permutations(uses, 2):
                if older < newer and uses[older].last_period > uses[newer].first_period:
                    cause = (
                        f"it names rules {older}, and its shop had rules {newer} "
                        f"before seal {uses[newer].first_period}"
                    )
                    yield BadRecord(*uses[older].last_record, cause)

    def earlier_rules(self) -> list[EarlierRules]:
        return [
            EarlierRules(shop, str(version), RELEASES[version].commit, use.records, use.last_at)
            for shop, uses in sorted(self._uses.items())
            for version, use in sorted(uses.items())
            if version != CURRENT
        ]

    def _advance(self, moved: CaseMoved | DisputeMoved, version: RulesVersion) -> str:
        """Returns the state in which the case was left."""
        query = "SELECT sequence, state, rules, authority FROM cases WHERE id = ?"
        last = self._tables.execute(query, (moved.case_id,)).fetchone()
        sequence, state, *before = last or (0, State.UNDECIDED, *version)
        if moved.sequence != sequence + 1:
            raise Flaw(f"it is transition {moved.sequence} of its case, and follows {sequence}")
        if version < (had := RulesVersion(*before)):
            raise Flaw(f"it names rules {version}, and its case was already under rules {had}")
        standing = (moved.case_id, moved.sequence, moved.state.value, *version)
        self._tables.execute("REPLACE INTO cases VALUES (?, ?, ?, ?, ?)", standing)
        return str(state)

    def _note_use(self, line: int, event: Event[Any], version: RulesVersion) -> None:
        period, record = event.period, (line, event.id)
        assert period is not None
        use = self._uses[event.shop].setdefault(version, _Use(period, period, record, event.time))
        use.records += 1
        use.first_period, use.last_at = min(use.first_period, period), max(use.last_at, event.time)
        if period > use.last_period:
            use.last_period, use.last_record = period, record
