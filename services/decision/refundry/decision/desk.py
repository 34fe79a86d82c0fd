"""All that is needed to decide for one shop."""

from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Self

from refundry.connectors.backend import Backend
from refundry.connectors.backends import open_backend
from refundry.connectors.rule_check import RuleChecker
from refundry.contracts.decisions import People, Reviewers
from refundry.contracts.documents import decode_text
from refundry.rules.terms import Policy, read_policy
from refundry.runtime.database import Transaction
from refundry.runtime.settings import Reconciling, ReviewerSettings, Settings, read_file


@dataclass(frozen=True)
class Queues:
    shop: str

    @property
    def deciding_queue(self) -> str:
        return f"decide:{self.shop}"

    @property
    def alarm_queue(self) -> str:
        return f"alarm:{self.shop}"

    @property
    def release_queue(self) -> str:
        return f"release:{self.shop}"

    @property
    def daily_queue(self) -> str:
        return f"daily:{self.shop}"

    @property
    def listing_queue(self) -> str:
        return f"list:{self.shop}"


@dataclass(frozen=True)
class Desk(Queues):
    time_zone: str
    gateway: str
    policy: Policy
    policy_text: str
    reviewers: Reviewers
    backend: Backend
    reconciling: Reconciling
    rule_checker: RuleChecker | None

    @classmethod
    async def open(cls, settings: Settings, name: str, resources: AsyncExitStack) -> Self:
        shop = settings.shops[name]
        policy_file = settings.file.parent / shop.policy
        written, check = read_file(policy_file), shop.rule_check
        return cls(
            shop=name,
            time_zone=shop.time_zone,
            gateway=shop.backend.kind,
            policy=read_policy(written, str(policy_file), shop.backend.possible),
            policy_text=decode_text(written, str(policy_file)),
            reviewers=_reviewers(shop.reviewers) if shop.reviewers else Reviewers(),
            backend=await open_backend(settings, name, "read", resources),
            reconciling=shop.reconciling,
            rule_checker=await RuleChecker.open(check, resources) if check else None,
        )

    def release_held_cases(self, transaction: Transaction) -> None:
        transaction.enqueue(self.release_queue, "now")


def _reviewers(named: ReviewerSettings) -> Reviewers:
    return Reviewers(
        author=named.author,
        approvers=People(users=named.approver_users, groups=named.approver_groups),
        owners=People(users=named.owner_users, groups=named.owner_groups),
    )
