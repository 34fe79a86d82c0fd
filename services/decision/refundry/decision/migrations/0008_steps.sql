-- The rows of one step. Each type has a twin in `store/rows.py`.
CREATE TYPE case_row AS (
    id text, shop text, is_new boolean, version_read int, version int, body jsonb, state text,
    order_key text, with_a_person boolean, held_since timestamptz,
    replaces_personal_data boolean, personal_data jsonb
);
CREATE TYPE transition_row AS (case_id text, sequence int, record jsonb);
CREATE TYPE payout_row AS (
    id text, shop text, case_id text, order_key text, customer uuid, currency text, minor bigint,
    status text, automatic boolean, asked_at timestamptz, issued_at timestamptz, action text,
    lines jsonb
);
CREATE TYPE customer_row AS (fingerprint text, shop text, id uuid);
CREATE TYPE decision_rows AS (
    cases case_row[], transitions transition_row[], payouts payout_row[], customers customer_row[]
);

CREATE FUNCTION write_case(given case_row) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF given.is_new THEN
        INSERT INTO cases (id, shop, version, body, state, order_key, with_a_person, held_since)
        VALUES (
            given.id, given.shop, given.version, given.body, given.state, given.order_key,
            given.with_a_person, given.held_since
        ) ON CONFLICT DO NOTHING;
    ELSE
        UPDATE cases SET (version, body, state, order_key, with_a_person, held_since) = (
            given.version, given.body, given.state, given.order_key, given.with_a_person,
            given.held_since
        ) WHERE id = given.id AND version = coalesce(given.version_read, version);
    END IF;
    IF NOT FOUND THEN
        PERFORM conflict('a case');
    END IF;
    IF given.replaces_personal_data AND given.personal_data IS NULL THEN
        DELETE FROM particulars WHERE case_id = given.id;
    ELSIF given.replaces_personal_data THEN
        INSERT INTO particulars VALUES (given.id, given.personal_data) ON CONFLICT (case_id)
        DO UPDATE SET body = excluded.body, expires_at = excluded.expires_at;
    END IF;
END $$;

CREATE FUNCTION write_rows(given decision_rows) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    one_case case_row;
    payout payout_row;
    new_payouts payout_row[] := '{}';
    customer customer_row;
BEGIN
    FOREACH one_case IN ARRAY given.cases LOOP
        PERFORM write_case(one_case);
    END LOOP;
    IF cardinality(given.transitions) > 0 THEN
        INSERT INTO transitions SELECT * FROM unnest(given.transitions);
    END IF;
    FOREACH payout IN ARRAY given.payouts LOOP
        UPDATE payouts SET minor = payout.minor, status = payout.status WHERE id = payout.id;
        IF NOT FOUND THEN
            new_payouts := new_payouts || payout;
        END IF;
    END LOOP;
    IF cardinality(new_payouts) > 0 THEN
        INSERT INTO payouts (id, shop, case_id, order_key, customer, currency, minor, status,
            automatic, asked_at, issued_at, action, lines, ordered)
        SELECT *, minor FROM unnest(new_payouts);
    END IF;
    FOREACH customer IN ARRAY given.customers LOOP
        INSERT INTO customers VALUES (customer.shop, customer.fingerprint, customer.id)
        ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            PERFORM conflict('a customer');
        END IF;
    END LOOP;
END $$;

-- Locks some of a shop's cases, and then the shop. The clock is read last, so that times follow the
-- order in which the lock was held.
CREATE FUNCTION lock_shop(
    shop_id text, case_ids text[], OUT records int, OUT pause jsonb, OUT pause_sequence int,
    OUT resumed_at timestamptz, OUT first_payout_at timestamptz, OUT track_records text[],
    OUT now timestamptz
) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM cases WHERE id = ANY (case_ids) ORDER BY id FOR NO KEY UPDATE;
    SELECT shops.records, shops.pause, shops.pause_sequence, shops.resumed_at
    INTO STRICT records, pause, pause_sequence, resumed_at
    FROM shops WHERE id = shop_id FOR NO KEY UPDATE;
    first_payout_at := (SELECT min(issued_at) FROM payouts WHERE shop = shop_id);
    track_records := ARRAY(
        SELECT ARRAY[action, policy_mode, body::text] FROM track_records WHERE shop = shop_id
    );
    now := clock_timestamp();
END $$;

-- This also stops a replica of an earlier release, which could not read the cases.
DROP FUNCTION lock_cases;

-- Compressed, but kept in their rows: a second table would double the cost of each write.
ALTER TABLE cases ALTER body SET STORAGE MAIN;
ALTER TABLE transitions ALTER record SET STORAGE MAIN;

-- Running totals of `payouts`, so that no decision has to add up a day or a week of them.
--   issued_quarter: for the daily limit. `at` starts a quarter hour, as every zone's midnight does.
--   asked_minute, asked_hour: for the spike check. `at` ends the span, and is part of it.
CREATE TABLE payout_totals (
    shop     text NOT NULL,
    span     text NOT NULL,
    at       timestamptz NOT NULL,
    currency text NOT NULL,
    count    bigint NOT NULL,
    minor    bigint NOT NULL,
    PRIMARY KEY (shop, span, at, currency)
);

CREATE FUNCTION round_down(span interval, at timestamptz) RETURNS timestamptz
LANGUAGE sql IMMUTABLE AS $$ SELECT date_bin(span, at, '1970-01-01 00:00Z') $$;

CREATE FUNCTION round_up(span interval, at timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE AS $$ SELECT round_down(span, at - interval '1 microsecond') + span $$;

-- The totals that a payout counts in.
CREATE FUNCTION spans_of(status text, ordered bigint, issued_at timestamptz, asked_at timestamptz)
RETURNS TABLE (span text, at timestamptz) LANGUAGE sql STABLE AS $$
    SELECT 'issued_quarter', round_down('15 minutes', issued_at)
    WHERE status IN ('unresolved', 'resolved')
    UNION ALL
    SELECT 'asked_minute', round_up('1 minute', asked_at) WHERE status <> 'voided' AND ordered > 0
    UNION ALL
    SELECT 'asked_hour', round_up('1 hour', asked_at) WHERE status <> 'voided' AND ordered > 0
$$;

CREATE FUNCTION add_to_totals(given payouts[], sign int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO payout_totals AS total
    SELECT shop, span, at, currency, sign * count(*), sign * sum(minor)
    FROM unnest(given), spans_of(status, ordered, issued_at, asked_at)
    GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
    ON CONFLICT (shop, span, at, currency)
    DO UPDATE SET count = total.count + excluded.count, minor = total.minor + excluded.minor;
END $$;

CREATE FUNCTION keep_totals() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        PERFORM add_to_totals(ARRAY(SELECT added::payouts FROM added), 1);
        RETURN NULL;
    END IF;
    PERFORM add_to_totals(ARRAY[OLD], -1);
    IF TG_OP = 'UPDATE' THEN
        PERFORM add_to_totals(ARRAY[NEW], 1);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER count_added AFTER INSERT ON payouts REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION keep_totals();
CREATE TRIGGER count_removed AFTER DELETE ON payouts FOR EACH ROW EXECUTE FUNCTION keep_totals();
CREATE TRIGGER count_changed AFTER UPDATE ON payouts FOR EACH ROW WHEN (
    (OLD.minor, OLD.status = 'voided', OLD.issued_at, OLD.asked_at)
    <> (NEW.minor, NEW.status = 'voided', NEW.issued_at, NEW.asked_at)
) EXECUTE FUNCTION keep_totals();

INSERT INTO payout_totals SELECT shop, span, at, currency, count(*), sum(minor)
FROM payouts, spans_of(status, ordered, issued_at, asked_at) GROUP BY 1, 2, 3, 4;

-- Counts the payouts asked for after one time and up to a whole minute, and sums those in one
-- currency. It reads whole hours where it can, then minutes, and under a minute of single payouts.
CREATE FUNCTION asked_between(
    shop_id text, wanted text, after timestamptz, until timestamptz, OUT count bigint, OUT minor bigint
) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    first_minute timestamptz := round_up('1 minute', after);
    first_hour timestamptz := least(round_up('1 hour', after), until);
    last_hour timestamptz := greatest(round_down('1 hour', until), first_hour);
BEGIN
    SELECT coalesce(sum(count), 0), coalesce(sum(minor) FILTER (WHERE currency = wanted), 0)
    INTO count, minor FROM (
        SELECT 1 AS count, minor, currency FROM payouts
        WHERE shop = shop_id AND asked_at > after AND asked_at <= first_minute
            AND status <> 'voided' AND ordered > 0
        UNION ALL
        SELECT total.count, total.minor, total.currency FROM (VALUES
            ('asked_minute', first_minute, first_hour),
            ('asked_hour', first_hour, last_hour),
            ('asked_minute', last_hour, until)
        ) AS part (span, after_at, until_at), LATERAL (
            SELECT * FROM payout_totals
            WHERE shop = shop_id AND span = part.span AND at > after_at AND at <= until_at OFFSET 0
        ) AS total
    ) AS counted;
END $$;
