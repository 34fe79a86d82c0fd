-- What the account of value needs to know of each payout. Earlier ones have only their lines.
ALTER TABLE payouts
    ADD failed boolean NOT NULL DEFAULT false, ADD breakdown jsonb, ADD change jsonb;
UPDATE payouts SET failed = true FROM cases, jsonb_array_elements(cases.body -> 'payouts') AS stored
WHERE payouts.minor = 0 AND cases.id = payouts.case_id
    AND stored #>> '{command,payout_id}' = payouts.id AND stored #>> '{result,status}' = 'failed'
    AND stored #>> '{result,deed,status}' IS DISTINCT FROM 'succeeded';
ALTER TYPE payout_row
    ADD ATTRIBUTE failed boolean, ADD ATTRIBUTE breakdown jsonb, ADD ATTRIBUTE change jsonb;

CREATE OR REPLACE FUNCTION write_rows(given decision_rows) RETURNS void LANGUAGE plpgsql AS $$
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
        UPDATE payouts SET minor = payout.minor, status = payout.status, failed = payout.failed
        WHERE id = payout.id;
        IF NOT FOUND THEN
            new_payouts := new_payouts || payout;
        END IF;
    END LOOP;
    IF cardinality(new_payouts) > 0 THEN
        INSERT INTO payouts (id, shop, case_id, order_key, customer, currency, minor, status,
            automatic, asked_at, issued_at, action, lines, failed, breakdown, change, ordered)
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
