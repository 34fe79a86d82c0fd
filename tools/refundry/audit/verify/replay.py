"""Derives a transition again, under the policy and the version of the rules that it names."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from refundry.audit.records import Records
from refundry.audit.verify.release_process import ReleaseProcess, release_process
from refundry.audit.verify.releases import RulesVersion
from refundry.audit.verify.rule_checks import RuleChecks, ShopTerms
from refundry.contracts.base import digest
from refundry.contracts.decisions import CaseMoved, PolicyAdopted, ReviewersAppointed
from refundry.contracts.disputes import DisputeMoved
from refundry.contracts.documents import BadInput
from refundry.rules import authority, policy

CURRENT = RulesVersion(policy.VERSION, authority.VERSION)
TERMS_PAYLOADS = (PolicyAdopted, ReviewersAppointed)


def published_terms(records: Records) -> dict[str, ShopTerms]:
    """Collects each shop's policies and reviewers.

    They travel under another key than cases, so they may come after a case that relies on them.
    Their signatures are checked in their turn, like those of all other records.
    """
    terms: dict[str, ShopTerms] = {}
    for _, event in records.events("Finding the policies", *TERMS_PAYLOADS, lenient=True):
        published = terms.setdefault(event.shop, {"policies": {}, "reviewers": []})
        if isinstance(event.data, PolicyAdopted):
            published["policies"][digest(event.data.policy)] = event.data.policy
        else:
            published["reviewers"].append(event.data.model_dump(mode="json"))
    return terms


class TransitionReplayer:
    """Checks a transition with today's rules, or passes it to the release that made it."""

    def __init__(
        self, terms: dict[str, ShopTerms], releases: tuple[Path, ...], processes: ExitStack
    ) -> None:
        """Starts no process yet. Those that it starts later end when `processes` is closed."""
        self._terms, self._releases, self._processes = terms, releases, processes
        self._current = RuleChecks(terms)
        # A release that cannot be had is looked for only once.
        self._earlier: dict[RulesVersion, ReleaseProcess | BadInput] = {}

    def check(
        self, moved: CaseMoved | DisputeMoved, version: RulesVersion, record: Mapping[str, Any]
    ) -> None:
        """Raises RecordError if the transition does not follow from its facts.

        `record` is the event as it was signed. Raises BadInput if its release cannot be run.
        """
        if version == CURRENT:
            self._current.check(record["shop"], moved)
        else:
            self._process_for(version).check(record)

    def _process_for(self, version: RulesVersion) -> ReleaseProcess:
        if version not in self._earlier:
            try:
                started = release_process(version, self._terms, self._releases)
                self._earlier[version] = self._processes.enter_context(started)
            except BadInput as error:
                self._earlier[version] = error
        if isinstance(process := self._earlier[version], BadInput):
            raise process
        return process
