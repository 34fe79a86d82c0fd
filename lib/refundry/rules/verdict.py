"""The entry point of the rules, for the decision service and anyone who replays its records."""

from refundry.contracts.facts import Facts, Verdict
from refundry.rules.approval import judge_click
from refundry.rules.questions import judge
from refundry.rules.terms import Policy


def decide(facts: Facts, policy: Policy) -> Verdict:
    """Returns the verdict on a case. The same facts and policy always give the same one."""
    return judge_click(facts, facts.review, policy) if facts.review else judge(facts, policy)
