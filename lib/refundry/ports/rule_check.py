"""The port to a shop's own risk system. It can forbid a payout; it can grant nothing."""

from typing import Protocol

from refundry.contracts.facts import Facts, Proposal, RuleCheck


class RuleChecker(Protocol):
    """Asks a shop's risk system before money moves."""

    async def ask(self, shop: str, facts: Facts, proposal: Proposal) -> RuleCheck:
        """Returns whether the proposal is allowed, forbidden, or went unanswered."""
