-- When each fingerprint key was first used. Its id is the fingerprint of a fixed text.
CREATE TABLE fingerprint_keys (
    id    text PRIMARY KEY,
    since timestamptz NOT NULL DEFAULT now()
);

-- For erasing a customer.
CREATE INDEX customers_by_id ON customers (id);
CREATE INDEX cases_by_sender ON cases ((body #>> '{claim,sender}'));
