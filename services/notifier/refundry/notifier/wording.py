"""Fills the fixed templates. Every value is a code, a number or an id: never anyone's text."""

import re
from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from refundry.contracts.money import Money
from refundry.contracts.notices import Notice, SpikeAlert
from refundry.contracts.payouts import PayoutStatus, ShareResult
from refundry.contracts.reconciliation import Break
from refundry.notifier import explanations
from refundry.notifier.briefing import brief, who_may_approve
from refundry.rules.days import day_of


def _money(amount: Money) -> str:
    return f"{amount.major:,} {amount.currency}"


_TEMPLATES = Environment(  # noqa: S701 - plain text, not HTML.
    loader=PackageLoader("refundry.notifier"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "money": _money,
    "reason": explanations.REASONS.__getitem__,
    "rule": explanations.RULES.__getitem__,
    "refusal": explanations.REFUSALS.__getitem__,
    "break": explanations.BREAKS.__getitem__,
    "who_may_approve": who_may_approve,
}


def reply(notice: Notice) -> str:
    return _about_case(f"replies/{notice.reply}.txt", notice)


def note(notice: Notice) -> str:
    return _about_case(f"notes/{notice.note}.txt", notice)


def evidence(notice: Notice) -> str:
    """One line for the agent-only field."""
    return " ".join(_about_case("notes/evidence.txt", notice).split())


def undeliverable(notice: Notice) -> str:
    return _about_case(
        "notes/undeliverable.txt",
        notice,
        reply=reply(notice) if notice.reply else None,
        note=note(notice) if notice.note else None,
    )


def spike(shop: str, alert: SpikeAlert) -> str:
    return _fill("notes/spike.txt", shop=shop, spike=alert.spike)


def a_break(shop: str, found: Break) -> str:
    return _fill("notes/break.txt", shop=shop, found=found)


def _about_case(template: str, notice: Notice, **extra: object) -> str:
    facts = notice.facts
    shares = facts.payout.shares if facts.payout else ()

    def having(status: PayoutStatus) -> list[ShareResult]:
        return [share for share in shares if share.status is status]

    def day(moment: datetime) -> str:
        return day_of(moment, facts.time_zone).isoformat()

    return _fill(
        template,
        notice=notice,
        facts=facts,
        reasons=notice.reasons,
        verdict=notice.verdict,
        proposal=notice.verdict.proposal if notice.verdict else None,
        briefing=brief(facts),
        paid=having(PayoutStatus.SUCCEEDED),
        pending=having(PayoutStatus.PENDING),
        failed=having(PayoutStatus.FAILED),
        day=day,
        **extra,
    )


def _fill(template: str, **values: object) -> str:
    return re.sub(r"\n{3,}", "\n\n", _TEMPLATES.get_template(template).render(values)).strip()
