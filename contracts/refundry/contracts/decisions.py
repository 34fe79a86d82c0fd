"""The evidence: every transition, policy, set of reviewers and operator's command."""

from typing import Any

from pydantic import Field

from refundry.contracts import topics
from refundry.contracts.base import Digest, Name, Record, Reference, ZendeskId
from refundry.contracts.codes import Reason, Rule, State, Trigger
from refundry.contracts.envelope import AboutCase, Payload
from refundry.contracts.facts import Facts, Verdict
from refundry.contracts.operations import OperationDetails, Spike


class CaseMoved(AboutCase):
    """One transition of one case."""

    event_type = "refundry.case_moved.v1"
    topic = topics.DECISIONS

    ticket_id: ZendeskId
    sequence: int = Field(ge=1, description="Counts this case's transitions, without gaps.")
    trigger: Trigger
    previous: State
    state: State
    reasons: tuple[Reason, ...]
    rule: Rule | None
    verdict: Verdict | None = Field(description="Set whenever the rules were consulted.")
    payout_id: Reference | None = Field(description="The payout that this transition ordered.")
    agent_id: ZendeskId | None = Field(description="The agent whose act or click caused it.")
    policy_version: str
    policy_hash: Digest
    rules_version: int
    authority_version: int
    facts: Facts
    facts_fingerprint: Digest

    @property
    def identity(self) -> str:
        return f"{self.ticket_id}/{self.sequence}"


class ShopRecord(Payload):
    sequence: int = Field(ge=1, description="Counts the records about this shop, without gaps.")

    @property
    def identity(self) -> str:
        return str(self.sequence)


class PolicyAdopted(ShopRecord):
    """A policy came into force."""

    event_type = "refundry.policy_adopted.v1"
    topic = topics.DECISIONS

    version: str
    hash: Digest
    author: Name
    policy: dict[str, Any] = Field(description="Every value in force; `hash` is its digest.")


class People(Record):
    """Zendesk users, and the members of Zendesk groups."""

    users: tuple[ZendeskId, ...] = ()
    groups: tuple[ZendeskId, ...] = ()


class Reviewers(Record):
    author: Name | None = Field(default=None, description="Null while nobody has been named.")
    approvers: People = People()
    owners: People = People()


class ReviewersAppointed(ShopRecord, Reviewers):
    """Who may approve from now on."""

    event_type = "refundry.reviewers_appointed.v1"
    topic = topics.DECISIONS


class OperationDone(ShopRecord, OperationDetails):
    """An operator's command, or an automatic pause."""

    event_type = "refundry.operation_done.v1"
    topic = topics.DECISIONS

    changed: bool | None = Field(description="Null if the executor carries it out: see outcomes.")
    spike: Spike | None = None
