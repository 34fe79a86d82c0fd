"""Rebuilds decision's dispute cases. Once it starts, it reads each from the provider again."""

from collections.abc import Mapping
from datetime import datetime

from refundry.admin.rebuild.gap import Events, of_type
from refundry.contracts.codes import Reason, State, Trigger
from refundry.contracts.decisions import Reviewers
from refundry.contracts.disputes import DisputeMoved
from refundry.decision.domain.dispute import Attempt, DisputeCase, DisputeUpdate, response_to
from refundry.decision.domain.retracing import Retracer
from refundry.runtime.db.database import Sql


async def rebuild_disputes(sql: Sql, decisions: Events, terms: Mapping[str, Retracer]) -> None:
    for event in of_type(decisions, DisputeMoved):
        moved = event.data
        body = await sql.fetchval("SELECT body FROM disputes WHERE id = $1", moved.case_id)
        case = DisputeCase.model_validate_json(body) if body else DisputeCase(id=moved.case_id)
        follow(case, moved, event.time, terms[event.shop])
        await sql.execute(
            """
            WITH stored AS (
                INSERT INTO disputes VALUES ($1, $2, $3, $4)
                ON CONFLICT (id) DO UPDATE SET body = $3, ended = $4
            ), owned AS (INSERT INTO dispute_owners VALUES ($5, $2) ON CONFLICT DO NOTHING)
            INSERT INTO dispute_transitions VALUES ($1, $6, $7)
            """,
            *(case.id, event.shop, case.model_dump_json(), case.has_ended),
            *(moved.facts.dispute.id, moved.sequence, moved.model_dump_json()),
        )


def follow(case: DisputeCase, moved: DisputeMoved, at: datetime, terms: Retracer) -> None:
    """A response's result is not in the transitions. It comes again with the outcomes."""
    case.sequence, case.state, case.reasons = moved.sequence, moved.state, moved.reasons
    case.facts, case.ticket_id = moved.facts, moved.ticket_id or case.ticket_id
    if click := moved.click:
        case.last_audit_id = max(case.last_audit_id, click.audit_id)
        case.clicks = [later for later in case.clicks if later.audit_id > click.audit_id]
        if not moved.refusal:
            command = response_to(click, case, moved.facts.dispute)
            case.attempt = Attempt(command=command, due_at=moved.facts.dispute.due_at, at=at)
    elif moved.trigger is Trigger.DEADLINE:
        if len(moved.reasons) > 1:
            policy = terms.policies.get(moved.policy_hash, terms.latest_policy)
            turn = DisputeUpdate(case, moved.facts, policy, Reviewers(), moved.time_zone, at)
            case.warned_at = turn.warning_due[0] if turn.warning_due else None
    elif moved.state is State.IN_REVIEW and moved.reasons != (Reason.RESPONSE_UNKNOWN,):
        case.prompt, case.warned_at, case.attempt = moved.sequence, None, None
        case.pack_is_partial = moved.facts.order_unread
