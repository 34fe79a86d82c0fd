ALTER TABLE payouts ADD version int NOT NULL DEFAULT 1;

-- By a trigger, so that a replica of an earlier release raises it too.
CREATE FUNCTION raise_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.version := OLD.version + 1;
    RETURN NEW;
END $$;
CREATE TRIGGER raise_version BEFORE UPDATE ON payouts FOR EACH ROW EXECUTE FUNCTION raise_version();

-- The rows of one step. Each type has a twin in `store/rows.py`.
CREATE TYPE payout_row AS (
    id text, version_read int, shop text, order_key text, resolved boolean, body jsonb,
    case_id text, currency text, minor bigint, issued_at timestamptz, payments text[],
    refunds_seen text[], unless_paused_after int
);
CREATE TYPE share_row AS (
    key text, shop text, payout_id text, order_key text, payment_id text, provider_id text,
    currency text, minor bigint, status text, corrected boolean, sent_at timestamptz
);
CREATE TYPE entry_row AS (
    payout_id text, id text, shop text, order_key text, payment_id text, settled bigint,
    refund_key text, kind text, debit text, credit text, currency text, minor bigint, follows text,
    operator text, reason text
);
CREATE TYPE executor_rows AS (payouts payout_row[], shares share_row[], entries entry_row[]);

CREATE FUNCTION write_payout(given payout_row) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF given.version_read IS DISTINCT FROM 0 THEN
        UPDATE payouts SET resolved = given.resolved, body = given.body
        WHERE id = given.id AND version = coalesce(given.version_read, version);
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;
    INSERT INTO payouts VALUES (
        given.id, given.shop, given.order_key, given.resolved, given.body, given.case_id,
        given.currency, given.minor, given.issued_at, given.payments, given.refunds_seen
    ) ON CONFLICT (id) DO NOTHING;
    IF NOT FOUND THEN
        PERFORM conflict('a payout');
    END IF;
END $$;

CREATE FUNCTION write_rows(given executor_rows) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    payout payout_row;
    share share_row;
BEGIN
    FOREACH payout IN ARRAY given.payouts LOOP
        PERFORM write_payout(payout);
        CONTINUE WHEN payout.unless_paused_after IS NULL;
        IF EXISTS (
            SELECT FROM pauses
            WHERE shop = payout.shop AND paused AND sequence > payout.unless_paused_after
        ) THEN
            PERFORM conflict('the pause');
        END IF;
    END LOOP;
    FOREACH share IN ARRAY given.shares LOOP
        INSERT INTO shares VALUES (share.*) ON CONFLICT (key) DO UPDATE
        SET (provider_id, minor, status, corrected, sent_at, changed_at) = (
            excluded.provider_id, excluded.minor, excluded.status, excluded.corrected,
            excluded.sent_at, now()
        )
        WHERE (shares.status, shares.minor, shares.provider_id)
            IS DISTINCT FROM (excluded.status, excluded.minor, excluded.provider_id);
    END LOOP;
    IF cardinality(given.entries) > 0 THEN
        INSERT INTO ledger (payout_id, id, shop, order_key, payment_id, settled, refund_key, kind,
            debit, credit, currency, minor, follows, operator, reason)
        SELECT * FROM unnest(given.entries);
    END IF;
END $$;
