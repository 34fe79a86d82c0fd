"""Counts what needs a person in each shop's books, for monitoring."""

from collections.abc import Iterable

from prometheus_client.core import GaugeMetricFamily

from refundry.runtime.db.database import Sql
from refundry.runtime.telemetry.metrics import gauge

_COUNT = """
    SELECT name, (
        SELECT count(*) FROM payouts WHERE shop = name AND NOT resolved AND (
            body -> 'shares' @> '[{"status": "unknown"}]' OR body #>> '{deed,status}' = 'unknown'
        )
    ), (
        SELECT count(*) FROM breaks
        WHERE shop = name AND id NOT IN (SELECT id FROM resolutions WHERE shop = name)
    )
    FROM unnest($1::text[]) AS name
"""


async def book_gauges(shops: Iterable[str], sql: Sql) -> list[GaugeMetricFamily]:
    """Returns each shop's number of unknown payouts and of open breaks."""
    rows = await sql.fetch(_COUNT, list(shops))
    return [
        gauge("unknown_payouts", "Sent, with no known result.", ["shop"], (r[:2] for r in rows)),
        gauge("open_breaks", "Reconciliation breaks.", ["shop"], (r[::2] for r in rows)),
    ]
