-- The two other sides of a run, kept only until it has ended.
CREATE TABLE decided (
    run_id    text NOT NULL,
    page      int NOT NULL,
    payout_id text NOT NULL,
    order_key text NOT NULL,
    currency  text NOT NULL,
    minor     bigint NOT NULL
);
CREATE INDEX decided_by_run ON decided (run_id);

CREATE TABLE reported (
    run_id      text NOT NULL,
    page        int NOT NULL,
    provider_id text,
    key         text,
    payment_id  text,
    order_key   text,
    currency    text NOT NULL,
    minor       bigint NOT NULL,
    converted   boolean NOT NULL,
    status      text NOT NULL,
    at          timestamptz NOT NULL
);
CREATE INDEX reported_by_run ON reported (run_id);

-- The pages that have arrived. A run waits for its own, and clears away those of abandoned runs.
CREATE TABLE pages (
    run_id      text NOT NULL,
    side        text NOT NULL,
    page        int NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (run_id, side, page)
);

CREATE TABLE reconciliations (
    shop   text NOT NULL,
    run_id text NOT NULL,
    record jsonb NOT NULL,
    at     timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (shop, run_id)
);

CREATE TABLE external_refunds (
    shop        text NOT NULL,
    provider_id text NOT NULL,
    payment_id  text,
    order_key   text,
    currency    text NOT NULL,
    minor       bigint NOT NULL,
    at          timestamptz NOT NULL,
    PRIMARY KEY (shop, provider_id)
);

CREATE TABLE breaks (
    shop     text NOT NULL,
    id       text NOT NULL,
    record   jsonb NOT NULL,
    found_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (shop, id)
);

-- A break is open for as long as it has no row here.
CREATE TABLE resolutions (
    shop     text NOT NULL,
    id       text NOT NULL,
    operator text NOT NULL,
    reason   text NOT NULL,
    at       timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (shop, id),
    FOREIGN KEY (shop, id) REFERENCES breaks
);

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON reconciliations
    EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON breaks
    EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON resolutions
    EXECUTE FUNCTION refuse_change();
