-- The queries of one run, by name. They read `run`, a temporary table of one row.

-- name: match
-- Gives each reported row its refund key: its own, or else that of the share with its id.
CREATE TEMPORARY TABLE rows ON COMMIT DROP AS
SELECT row_number() OVER () AS line, r.provider_id, coalesce(r.key, s.key) AS key, r.payment_id,
    r.order_key, r.currency, r.minor, r.converted, r.status, r.at
FROM run JOIN reported r USING (run_id)
LEFT JOIN shares s ON r.key IS NULL AND s.shop = run.shop AND s.provider_id = r.provider_id;
ANALYZE rows;

-- Some statements give no refund's id. Their rows are paired off, one for one, with refunds of the
-- same amount on the same payment, or else the same order.
WITH nameless AS MATERIALIZED (
    SELECT line, coalesce(payment_id, order_key) AS about, currency, minor, status,
        row_number() OVER (
            PARTITION BY coalesce(payment_id, order_key), currency, minor, status ORDER BY at
        ) AS place
    FROM rows WHERE key IS NULL AND provider_id IS NULL
), ours AS MATERIALIZED (
    SELECT key, about, currency, minor, row_number() OVER (
        PARTITION BY about, currency, minor ORDER BY status = 'failed', sent_at < run.start, sent_at
    ) AS place
    FROM run JOIN shares USING (shop), unnest(ARRAY[payment_id, order_key]) AS about
    WHERE EXISTS (TABLE nameless) AND changed_at >= run.start - interval '2 days'
        AND sent_at < run.stop + interval '2 days' AND (provider_id IS NOT NULL OR status <> 'failed')
)
UPDATE rows SET key = ours.key FROM nameless JOIN ours USING (about, currency, minor, place)
WHERE rows.line = nameless.line;

-- A provider's account may serve several shops.
DELETE FROM rows USING run, shares s WHERE s.key = rows.key AND s.shop <> run.shop;
ANALYZE rows;

CREATE TEMPORARY TABLE external ON COMMIT DROP AS
SELECT DISTINCT ON (coalesce(provider_id, line::text)) rows.* FROM rows, run
WHERE key IS NULL AND status <> 'failed'
    AND (run.from_statement OR (at >= date_trunc('second', run.start) AND at < run.stop))
    AND NOT EXISTS (
        SELECT FROM rows failure
        WHERE failure.provider_id = rows.provider_id AND failure.status = 'failed'
    );
ANALYZE external;

INSERT INTO external_refunds
SELECT shop, provider_id, payment_id, order_key, currency, minor, at FROM run, external
WHERE provider_id IS NOT NULL ON CONFLICT DO NOTHING;

-- name: decisions
-- Where what was decided and what the executor took in differ.
WITH ordered AS (SELECT decided.* FROM run JOIN decided USING (run_id)),
booked AS (
    SELECT payouts.* FROM run JOIN payouts USING (shop)
    WHERE issued_at >= run.start AND issued_at < run.settled_before
)
SELECT coalesce(d.payout_id, b.id) AS payout_id, coalesce(d.order_key, b.order_key) AS order_key,
    b.case_id, d.currency AS decided_currency, d.minor AS decided, b.currency, b.minor AS booked
FROM ordered d FULL JOIN booked b ON b.id = d.payout_id
WHERE (d.order_key, d.currency, d.minor) IS DISTINCT FROM (b.order_key, b.currency, b.minor);

-- name: refunds
-- Each refund key that is reported, or that the period should show, with both sides' word on it.
WITH keys AS (
    SELECT key FROM rows, run WHERE key IS NOT NULL
        AND (run.from_statement OR (at >= date_trunc('second', run.start) AND at < run.stop))
    UNION
    SELECT key FROM run JOIN shares USING (shop)
    WHERE changed_at >= run.start AND changed_at < run.settled_before AND sent_at IS NOT NULL
        AND (sent_at >= run.start OR NOT run.from_statement)
)
SELECT key, s.status, s.currency, entries.posted, s.changed_at, s.corrected,
    r.provider_id, r.status, r.currency, r.minor, r.converted
FROM keys LEFT JOIN shares s USING (key) LEFT JOIN rows r USING (key), LATERAL (
    SELECT coalesce(sum(minor * ((credit = 'provider')::int - (debit = 'provider')::int)), 0)::bigint
    FROM ledger l
    WHERE (l.shop, l.order_key, l.payment_id, l.refund_key) = (s.shop, s.order_key, s.payment_id, key)
) AS entries (posted)
ORDER BY key, r.at;

-- name: duplicates
-- Refunds made by hand that repeat one of ours: same order, same amount, and unseen by its decision.
WITH ours AS MATERIALIZED (
    SELECT s.key, s.currency, s.minor, about, p.order_key, p.case_id, p.issued_at, p.refunds_seen
    FROM run JOIN shares s USING (shop) JOIN payouts p ON p.id = s.payout_id,
        unnest(p.payments || p.order_key) AS about
    WHERE EXISTS (TABLE external) AND s.changed_at >= run.start - interval '180 days'
        AND s.status IN ('succeeded', 'pending')
)
SELECT ours.key, ours.order_key, case_id, provider_id, currency, minor
FROM external JOIN ours USING (currency, minor)
WHERE about = coalesce(external.order_key, external.payment_id) AND CASE
    WHEN provider_id IS NULL THEN at >= date_trunc('second', issued_at)
    ELSE provider_id <> ALL (refunds_seen)
END;

-- name: stuck
SELECT key, s.order_key, case_id, provider_id, s.currency, s.minor, status
FROM run JOIN shares s USING (shop) JOIN payouts p ON p.id = s.payout_id
WHERE status IN ('reserved', 'sending', 'pending', 'unknown') AND coalesce(sent_at, issued_at)
    < now() - CASE status WHEN 'pending' THEN run.pending_for ELSE run.unknown_for END
    -- What waits for a permission has an alert of its own.
    AND NOT (status = 'reserved' AND body @> '{"kept": true}')
UNION ALL
-- A deed that moves no cash has no share.
SELECT p.id || '.0', order_key, case_id, NULL, currency, minor, 'unknown'
FROM run JOIN payouts p USING (shop)
WHERE NOT resolved AND body -> 'shares' = '[]' AND issued_at < now() - run.unknown_for
    AND NOT body @> '{"kept": true, "deed": {"status": "reserved"}}';

-- name: external
SELECT currency, count(*), sum(minor)::bigint AS minor FROM external GROUP BY 1 ORDER BY 1;
