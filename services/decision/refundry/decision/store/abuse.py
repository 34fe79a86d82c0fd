"""Stores and reads the marks on orders and customers, and the fingerprints of photos."""

from collections.abc import Iterator

from refundry.contracts.tickets import Reading, TicketRead
from refundry.decision.store.customers import CustomerIds, Payer, join_mailbox
from refundry.decision.store.rows import DecisionRows, PhotoRow
from refundry.runtime.db.database import Sql, Transaction

# Columns of the statement in `limits.py`, which gives `asked`, `payer`, `spellings`, the shop as $1
# and the policy's `mark_days` as $4. A reset of an order lifts the marks that were made on it.
#
# A photo was sent for whichever order its claim was last decided on. That is looked up only where
# fingerprints match, which is rare.
COLUMNS = """
    ARRAY(
        SELECT (case_id, order_number, reason, at) FROM (
            SELECT * FROM marks WHERE shop = $1 AND upper(order_number) = asked.order_key
                AND reason IS NOT NULL AND (is_payer OR customer = payer.id)
            UNION SELECT * FROM marks WHERE customer = ANY (spellings.ids)
                AND at >= now() - make_interval(days => $4 + 2)
                AND (is_payer OR customer = payer.id)
                AND coalesce(reason = 'suspected_abuse', true)
        ) AS mark
        WHERE at > ALL (
            SELECT reset_at FROM order_resets
            WHERE shop = $1 AND order_key = upper(mark.order_number)
        )
        ORDER BY upper(order_number) IS NOT DISTINCT FROM asked.order_key DESC, at DESC LIMIT 20
    ) AS marks,
    ARRAY(
        SELECT DISTINCT fingerprint FROM photos
        WHERE case_id = asked.case_id AND audit_id >= asked.first_audit
    ) AS photos,
    ARRAY(
        SELECT (case_id, number, min(at)) FROM (
            SELECT other.case_id, other.at, (
                SELECT record #>> '{facts,order,id}' FROM transitions
                WHERE case_id = other.case_id AND record #>> '{facts,order,id}' IS NOT NULL
                    AND (record #>> '{facts,claim,audit_id}')::bigint <= other.audit_id
                ORDER BY sequence DESC LIMIT 1
            ) AS number
            FROM (
                SELECT DISTINCT fingerprint FROM photos WHERE case_id = asked.case_id
                    AND audit_id >= asked.first_audit AND fingerprint <> ''
            ) AS own, LATERAL (
                SELECT * FROM photos WHERE shop = $1 AND fingerprint = own.fingerprint
                    AND (case_id <> asked.case_id OR audit_id < asked.first_audit)
                OFFSET 0
            ) AS other OFFSET 0
        ) AS sent WHERE upper(number) <> asked.order_key
        GROUP BY case_id, number ORDER BY min(at), case_id LIMIT 5
    ) AS photo_uses
"""

# One order of each payer whose history counts, and who is not yet joined to their mailbox.
_UNIDENTIFIED = """
    WITH marked AS (
        SELECT customer, order_number, at FROM marks
        WHERE shop = $1 AND is_payer AND at >= now() - make_interval(days => $3 + 2)
    )
    SELECT order_number FROM marked WHERE customer IS NULL
    UNION SELECT coalesce(order_number, (
        -- The number as the shop writes it, which `order_key` is not.
        SELECT payout #>> '{command,order}'
        FROM cases, jsonb_array_elements(body -> 'payouts') payout
        WHERE id = latest.case_id AND payout #>> '{command,payout_id}' = latest.payout_id
    )) FROM (
        SELECT DISTINCT ON (customer) * FROM (
            SELECT *, NULL AS case_id, NULL AS payout_id, $4::boolean AS anew FROM marked
            UNION ALL SELECT customer, NULL, issued_at, case_id, id, false FROM payouts
            WHERE shop = $1 AND issued_at >= now() - make_interval(days => $2 + 2)
        ) AS counted
        WHERE EXISTS (SELECT FROM customers WHERE id = counted.customer)
            AND (anew OR NOT EXISTS (SELECT FROM mailboxes WHERE customer = counted.customer))
        ORDER BY customer, at DESC
    ) AS latest
"""
_KNOWN = """
    SELECT (SELECT id::text FROM customers WHERE shop = $1 AND fingerprint = $3) AS older,
        (SELECT id::text FROM customers WHERE shop = $1 AND fingerprint = $4) AS newer,
        ARRAY(
            SELECT case_id FROM marks WHERE shop = $1 AND upper(order_number) = upper($2)
                AND is_payer AND customer IS NULL
        ) AS chargebacks
"""


def store_photos(transaction: Transaction, shop: str, ticket: TicketRead) -> None:
    """Stores the fingerprints of the photos in a ticket's new messages. A repeat adds nothing."""
    if rows := list(_photo_rows(shop, ticket)):
        transaction.rows(DecisionRows).photos += rows


def _photo_rows(shop: str, ticket: TicketRead) -> Iterator[PhotoRow]:
    for entry in ticket.entries:
        if isinstance(entry, Reading):
            for fingerprint in (*entry.photo_fingerprints, *[""] * entry.photo_unchecked):
                yield PhotoRow(ticket.case_id, entry.audit_id, fingerprint, shop, entry.at)


async def orders_of_unidentified(
    sql: Sql, shop: str, customer_days: int, mark_days: int, *, has_new_key: bool
) -> list[str]:
    """Returns the orders whose payers must be asked of the shop, for their history to count.

    Marks outlast the overlap of two keys, so a new key calls for every marked customer's.
    """
    rows = await sql.fetch(_UNIDENTIFIED, shop, customer_days, mark_days, has_new_key)
    return [number for (number,) in rows if number]


async def identify(transaction: Transaction, shop: str, order: str, payer: Payer) -> None:
    """Gives an order's chargebacks to its payer, and joins the payer to their mailbox.

    Without a chargeback it adds no customer, so that one who was erased stays so.
    """
    ((older, newer, chargebacks),) = await transaction.sql.fetch(
        _KNOWN, shop, order, *payer.address
    )
    ids = CustomerIds(transaction)
    ids.add_known(shop, payer.address, (older, newer))
    if (older or newer or chargebacks) and (customer_id := ids.id_of(shop, payer.address)):
        join_mailbox(transaction, shop, customer_id, payer)
        give = "UPDATE marks SET customer = $2 WHERE case_id = ANY ($1)"
        await transaction.sql.execute(give, chargebacks, customer_id)
