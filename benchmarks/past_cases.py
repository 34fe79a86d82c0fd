"""Fills a deployment's tables with copies of a case that it has worked."""

import asyncpg

from refundry.sandbox.deployment import Deployment
from refundry.sandbox.servers.programs import Progress

# When copy number n of $1 was paid. Today's have one of last week, so that spikes are looked for.
OVER_A_YEAR = "now() - interval '1 day' - n * interval '365 days' / $1"
TODAY = """CASE n WHEN 1 THEN now() - interval '8 days'
    ELSE now() - n * (now() - date_trunc('day', now(), 'UTC')) / $1 END"""

# The columns of copy number n. Its ids sort all over the indexes.
_TICKET = "(1000000000 + n)"
_CASE = "left(template.{0}, -1) || 'x' || md5(n::text)"
_ORDER = "'ORD-' || (10000 + n % 9000) || '-' || n"
_CUSTOMER = "md5('customer' || n)"
_AT = "paid.at"
_PAYOUT = "'payout' || md5(n::text)"


def _own(column: str) -> str:
    return _CASE.format(column)


# By service and table: how many rows a case leaves, and the columns that differ in a copy.
_COPIES: dict[tuple[str, str], tuple[int, dict[str, str]]] = {
    ("intake", "tickets"): (1, {"id": _TICKET}),
    ("decision", "customers"): (1, {"fingerprint": _CUSTOMER, "id": f"{_CUSTOMER}::uuid"}),
    ("decision", "mailboxes"): (1, {"fingerprint": _CUSTOMER, "customer": f"{_CUSTOMER}::uuid"}),
    ("decision", "cases"): (1, {"id": _own("id"), "order_key": _ORDER}),
    ("decision", "transitions"): (2, {"case_id": _own("case_id"), "sequence": "template.k"}),
    ("decision", "chains"): (1, {"key": _own("key")}),
    ("decision", "payouts"): (
        1,
        {"id": _PAYOUT, "case_id": _own("case_id"), "order_key": _ORDER}
        | {"customer": f"{_CUSTOMER}::uuid", "asked_at": _AT, "issued_at": _AT},
    ),
    ("executor", "chains"): (1, {"key": _own("key")}),
    ("executor", "payouts"): (1, {"id": _PAYOUT, "order_key": _ORDER, "issued_at": _AT}),
    ("executor", "shares"): (
        1,
        {"key": _PAYOUT, "payout_id": _PAYOUT, "order_key": _ORDER, "provider_id": _CUSTOMER}
        | {"sent_at": _AT, "changed_at": _AT},
    ),
    ("executor", "ledger"): (
        2,
        {"id": f"{_PAYOUT} || template.k", "payout_id": _PAYOUT, "order_key": _ORDER, "at": _AT}
        | {"follows": f"left(template.follows, 0) || {_PAYOUT} || template.k"},
    ),
    # A refund is watched for 30 days, and an id that is not lasting is kept for 31.
    ("executor", "work"): (1, {"key": _PAYOUT, "id": "-n"}),
    ("understanding", "inbox"): (1, {"id": _own("id")}),
    ("decision", "inbox"): (4, {"id": f"{_own('id')} || template.k"}),
    ("executor", "inbox"): (1, {"id": _own("id")}),
    ("notifier", "inbox"): (1, {"id": _own("id")}),
}
_KEPT_A_MONTH = {"work": "true", "inbox": "NOT template.lasting"}
_TEMPLATES = {"work": "queue LIKE 'watch:%'"}


async def add_past_cases(
    system: Deployment, count: int, progress: Progress, paid_at: str = OVER_A_YEAR
) -> None:
    """Adds `count` copies of a finished case to every service's tables.

    The copies' bodies are the template's, so they fill the tables but could not be worked.
    """
    sql = await asyncpg.connect(system.servers.admin_url)
    # Without triggers and foreign keys.
    await sql.execute("SET session_replication_role = replica")
    for (service, table), (rows, differing) in _COPIES.items():
        name = f'"{system.settings.namespace}_{service}".{table}'
        columns = [a.name for a in (await sql.prepare(f"TABLE {name}")).get_attributes()]
        values = ", ".join(differing.get(column, f"template.{column}") for column in columns)
        added = await sql.execute(
            f"""
            INSERT INTO {name} OVERRIDING SYSTEM VALUE SELECT {values}
            FROM generate_series(1, $1) AS n, LATERAL (SELECT {paid_at} AS at) AS paid, (
                SELECT *, row_number() OVER () AS k FROM (
                    SELECT * FROM {name} WHERE {_TEMPLATES.get(table, "true")}
                    ORDER BY 1 DESC LIMIT {rows}
                ) AS rows
            ) AS template
            WHERE n <= $1 / 12 OR NOT ({_KEPT_A_MONTH.get(table, "false")})
            """,  # noqa: S608 - all of it is written above.
            count,
        )
        await sql.execute(f"VACUUM ANALYZE {name}")
        progress(f"{service}.{table}: {int(added.split()[-1]):,} rows")
    await sql.execute(
        f"""
        SET search_path = "{system.settings.namespace}_decision";
        TRUNCATE payout_totals;
        INSERT INTO payout_totals SELECT shop, span, at, currency, count(*), sum(minor)
        FROM payouts, spans_of(status, ordered, issued_at, asked_at) GROUP BY 1, 2, 3, 4;
        """  # noqa: S608
    )
    await sql.execute("CHECKPOINT")
    size = await sql.fetchval("SELECT pg_size_pretty(pg_database_size(current_database()))")
    progress(f"The database holds {size}")
    await sql.close()
