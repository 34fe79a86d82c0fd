"""Asks a shop's own risk system before money moves. It can forbid; it can grant nothing."""

from contextlib import AsyncExitStack
from typing import Self

from pydantic import StrictBool

from refundry.connectors.http import Http
from refundry.contracts.base import Record
from refundry.contracts.facts import Facts, Proposal, RuleCheck
from refundry.ports.errors import Unavailable
from refundry.runtime.config.settings import RuleCheckSettings
from refundry.runtime.telemetry.logs import log


class _Ruling(Record):
    allow: StrictBool


class HttpRuleChecker:
    """Posts each proposal to the address in the shop's settings."""

    def __init__(self, url: str, http: Http) -> None:
        self._url = url
        self._http = http

    @classmethod
    async def open(cls, settings: RuleCheckSettings, resources: AsyncExitStack) -> Self:
        token = settings.token.get_secret_value() if settings.token else None
        http = Http("the rule check", settings.timeout, token)
        return cls(settings.url, await resources.enter_async_context(http))

    async def ask(self, shop: str, facts: Facts, proposal: Proposal) -> RuleCheck:
        question = {
            "shop": shop,
            "case_id": facts.case_id,
            "action": proposal.action,
            "order": facts.order.id if facts.order else None,
            "customer": facts.payer,
            "amount": proposal.amount.model_dump(),
            "rule": proposal.rule,
            "approved_by": facts.review.click.user_id if facts.review else None,
        }
        try:
            ruling = (await self._http.request("POST", self._url, body=question)).parse(_Ruling)
        except Unavailable as error:
            log.warning("rule_check_unanswered", case=facts.case_id, cause=error.cause)
            return RuleCheck(amount=proposal.amount, answer="unanswered")
        return RuleCheck(amount=proposal.amount, answer="allowed" if ruling.allow else "forbidden")
