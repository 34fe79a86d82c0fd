"""Bounds what is spent on a model, across a service's replicas."""

from refundry.runtime.config.settings import ModelSettings
from refundry.runtime.db.database import Pool, now
from refundry.runtime.telemetry.logs import log

_SPEND = """
    INSERT INTO model_calls AS spent VALUES ($1, 1) ON CONFLICT (key)
    DO UPDATE SET calls = spent.calls + 1 RETURNING calls
"""


async def may_call_model(pool: Pool, model: ModelSettings, shop: str, case_id: str) -> bool:
    """Counts the call. A ticket that is over its own budget takes no more of the day's."""
    day = f"{shop}/{now():%F}"
    for key, most in ((case_id, model.calls_per_ticket), (day, model.calls_per_day)):
        if await pool.fetchval(_SPEND, key) > most:
            log.warning("model_budget_spent", budget=key)
            return False
    return True
