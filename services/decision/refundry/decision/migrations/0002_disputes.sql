CREATE TABLE disputes (
    id      text PRIMARY KEY,
    shop    text NOT NULL,
    body    jsonb NOT NULL,
    ended   boolean NOT NULL DEFAULT false
);

-- Shops that share a Stripe account all see its disputes. Each is given to one of them, for good.
CREATE TABLE dispute_owners (
    dispute_id text PRIMARY KEY,
    shop       text NOT NULL
);

CREATE TABLE dispute_transitions (
    case_id  text NOT NULL REFERENCES disputes,
    sequence int NOT NULL,
    record   jsonb NOT NULL,
    PRIMARY KEY (case_id, sequence)
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON dispute_transitions
    EXECUTE FUNCTION refuse_change();

-- Orders whose payment has had an early fraud warning.
CREATE TABLE warned_orders (
    shop      text NOT NULL,
    order_key text NOT NULL,
    PRIMARY KEY (shop, order_key)
);

ALTER TABLE shops ADD registered_at timestamptz NOT NULL DEFAULT now();
