-- Each spelling of an address keeps its own customer id, which says who may speak for an order.
-- This joins the ids of payers whose spellings reach one mailbox, for limits and history.
CREATE TABLE mailboxes (
    fingerprint text NOT NULL,
    shop        text NOT NULL,
    customer    uuid NOT NULL,
    PRIMARY KEY (shop, fingerprint, customer)
);
CREATE INDEX mailboxes_by_customer ON mailboxes (customer);

-- The photos of each message. The fingerprint is empty for one that could not be read.
CREATE TABLE photos (
    case_id     text NOT NULL,
    audit_id    bigint NOT NULL,
    fingerprint text NOT NULL,
    shop        text NOT NULL,
    at          timestamptz NOT NULL,
    PRIMARY KEY (case_id, audit_id, fingerprint)
);
CREATE INDEX photos_by_fingerprint ON photos (shop, fingerprint, at);

-- Reviewers' rejections, and chargebacks for fraud. Triggers copy them from the transitions and the
-- disputes, so the same code serves a running service, this migration and `refundry rebuild`.
CREATE TABLE marks (
    case_id      text NOT NULL,
    -- The transition that rejected the claim, or 0 for a chargeback.
    sequence     int NOT NULL,
    shop         text NOT NULL,
    order_number text,
    -- Who was rejected. For a chargeback, who paid: null until the shop has said.
    customer     uuid,
    -- If not, the mark counts against nobody but this very id.
    is_payer     boolean NOT NULL,
    -- The reviewer's. Null for a chargeback.
    reason       text,
    at           timestamptz NOT NULL,
    PRIMARY KEY (case_id, sequence)
);
CREATE INDEX marks_by_order ON marks (shop, upper(order_number));
CREATE INDEX marks_by_customer ON marks (customer, at);

-- Anyone can type another's address, so a claim marks nobody if Zendesk doubted its sender, or if
-- the owner of the address was asked about it and disowned it.
CREATE FUNCTION mark_rejection(given transitions) RETURNS void LANGUAGE sql AS $$
    INSERT INTO marks
    SELECT given.case_id, given.sequence, split_part(given.case_id, ':', 1),
        coalesce(facts #>> '{order,id}', facts #>> '{review,screen,order,id}', claim ->> 'order'),
        (claim ->> 'sender')::uuid,
        -- If the shop was down at the click, the transition that made the review note knows.
        coalesce(claim ->> 'sender' = coalesce(facts ->> 'payer', (
            SELECT record #>> '{facts,payer}' FROM transitions WHERE case_id = given.case_id
                AND sequence = (facts #>> '{review,screen,prompt}')::int
        )), false),
        facts #>> '{review,click,reason}', (facts ->> 'now')::timestamptz
    FROM (SELECT given.record -> 'facts', given.record #> '{facts,claim}') AS moved (facts, claim)
    WHERE (claim ->> 'verified')::boolean AND NOT (
        claim -> 'asked_for' ? 'confirm_identity' AND (
            claim ->> 'wish' IS NOT DISTINCT FROM 'request_withdrawn'
            OR coalesce(claim -> 'concerns' ? 'suspected_fraud', false)
        )
    )
$$;

-- An inquiry that closed without a chargeback leaves no mark.
CREATE FUNCTION mark_chargeback(given disputes) RETURNS void LANGUAGE sql AS $$
    DELETE FROM marks
    WHERE case_id = given.id AND given.body #>> '{facts,dispute,status}' = 'closed';
    INSERT INTO marks
    SELECT given.id, 0, given.shop, number, NULL, true, NULL, (dispute ->> 'opened_at')::timestamptz
    FROM (
        SELECT given.body #> '{facts,dispute}', coalesce(
            given.body #>> '{facts,order,id}',
            CASE WHEN (given.body #>> '{facts,order_unread}')::boolean
                THEN given.body #>> '{facts,dispute,order}' END
        )
    ) AS known (dispute, number)
    WHERE number IS NOT NULL AND dispute ->> 'status' <> 'closed'
    ON CONFLICT DO NOTHING
$$;

CREATE FUNCTION keep_marks() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_TABLE_NAME = 'transitions' THEN
        PERFORM mark_rejection(NEW);
    ELSE
        PERFORM mark_chargeback(NEW);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER mark AFTER INSERT ON transitions FOR EACH ROW
    WHEN (NEW.record #> '{verdict,reasons}' ? 'reviewer_rejected') EXECUTE FUNCTION keep_marks();
CREATE TRIGGER mark AFTER UPDATE ON disputes FOR EACH ROW
    WHEN (NEW.body #>> '{facts,dispute,reason}' = 'fraudulent') EXECUTE FUNCTION keep_marks();

SELECT count(mark_rejection(transitions)) FROM transitions
WHERE record #> '{verdict,reasons}' ? 'reviewer_rejected';
SELECT count(mark_chargeback(disputes)) FROM disputes
WHERE body #>> '{facts,dispute,reason}' = 'fraudulent';

-- A row of either table is also the type of a step's row. Each has a twin in `store/rows.py`.
ALTER TYPE decision_rows ADD ATTRIBUTE mailboxes mailboxes[], ADD ATTRIBUTE photos photos[];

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
    IF cardinality(given.mailboxes) > 0 THEN
        INSERT INTO mailboxes SELECT * FROM unnest(given.mailboxes) ON CONFLICT DO NOTHING;
    END IF;
    IF cardinality(given.photos) > 0 THEN
        INSERT INTO photos SELECT * FROM unnest(given.photos) ON CONFLICT DO NOTHING;
    END IF;
END $$;
