-- A shop's row is the lock under which its limits are read and reserved.
CREATE TABLE shops (
    id             text PRIMARY KEY,
    records        int NOT NULL DEFAULT 0,
    pause          jsonb,
    pause_sequence int NOT NULL DEFAULT 0,
    resumed_at     timestamptz,
    -- The first of the shop's days for which no reconciliation has been ordered yet.
    unreconciled   date
);

-- Lasting records name a customer by the random id alone. Deleting a row here unlinks them.
CREATE TABLE customers (
    shop        text NOT NULL,
    fingerprint text NOT NULL,
    id          uuid NOT NULL DEFAULT gen_random_uuid(),
    PRIMARY KEY (shop, fingerprint)
);

-- The columns beside `body` are copies of its parts, for searching.
CREATE TABLE cases (
    id             text PRIMARY KEY,
    shop           text NOT NULL,
    version        int NOT NULL DEFAULT 0,
    body           jsonb NOT NULL,
    state          text NOT NULL DEFAULT 'undecided',
    order_key      text,
    with_a_person  boolean NOT NULL DEFAULT false,
    held_since     timestamptz
);
CREATE INDEX cases_by_order ON cases (shop, order_key);
CREATE INDEX cases_held ON cases (shop, held_since) WHERE held_since IS NOT NULL;
CREATE INDEX cases_in_review ON cases (shop) WHERE state = 'in_review';

-- Addresses and the like, for as long as a case needs them. No other table may hold any.
CREATE TABLE particulars (
    case_id    text PRIMARY KEY REFERENCES cases,
    body       jsonb NOT NULL,
    expires_at timestamptz NOT NULL DEFAULT now() + interval '30 days'
);

-- The reservations that the limits are counted from. A `shadow` row reserves nothing: it only
-- teaches the spike check what is usual.
CREATE TABLE payouts (
    id        text PRIMARY KEY,
    shop      text NOT NULL,
    case_id   text NOT NULL REFERENCES cases,
    order_key text NOT NULL,
    customer  uuid,
    currency  text NOT NULL,
    minor     bigint NOT NULL CHECK (minor >= 0),
    status    text NOT NULL CHECK (status IN ('unresolved', 'resolved', 'voided', 'shadow')),
    automatic boolean NOT NULL,
    reset     boolean NOT NULL DEFAULT false,
    asked_at  timestamptz NOT NULL,
    issued_at timestamptz NOT NULL,
    ordered   bigint NOT NULL DEFAULT 0,
    action    text NOT NULL DEFAULT 'refund',
    lines     jsonb NOT NULL DEFAULT '[]'
);
CREATE INDEX payouts_by_case ON payouts (case_id);
CREATE INDEX payouts_by_order ON payouts (shop, order_key);
CREATE INDEX payouts_by_customer ON payouts (customer, issued_at);
CREATE INDEX payouts_by_time ON payouts (shop, issued_at, id);
CREATE INDEX payouts_by_request ON payouts (shop, asked_at);
-- The rules enforce both of these. So does the database, in case the rules are ever wrong.
CREATE UNIQUE INDEX one_unresolved_payout_per_order ON payouts (shop, order_key)
    WHERE status = 'unresolved';
CREATE UNIQUE INDEX one_automatic_payout_per_order ON payouts (shop, order_key)
    WHERE automatic AND NOT reset AND status IN ('unresolved', 'resolved');

CREATE TABLE order_resets (
    shop      text NOT NULL,
    order_key text NOT NULL,
    reset_at  timestamptz NOT NULL,
    PRIMARY KEY (shop, order_key)
);

-- All that is published on the decisions topic.
CREATE TABLE transitions (
    case_id  text NOT NULL REFERENCES cases,
    sequence int NOT NULL,
    record   jsonb NOT NULL,
    PRIMARY KEY (case_id, sequence)
);
CREATE TABLE shop_records (
    shop     text NOT NULL REFERENCES shops,
    sequence int NOT NULL,
    type     text NOT NULL,
    record   jsonb NOT NULL,
    PRIMARY KEY (shop, sequence)
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON transitions
    EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON shop_records
    EXECUTE FUNCTION refuse_change();
