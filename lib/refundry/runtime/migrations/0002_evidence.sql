-- The digest of the latest record under each key of the service's lasting topic.
CREATE TABLE chains (
    key  text PRIMARY KEY,
    head text
);

CREATE TABLE periods (
    shop       text PRIMARY KEY,
    open       int NOT NULL DEFAULT 1,
    sealed_day date NOT NULL
);

-- The records of each shop's open period.
CREATE TABLE unsealed (
    shop     text NOT NULL,
    digest   text NOT NULL,
    type     text NOT NULL,
    currency text,
    minor    bigint
);
CREATE INDEX unsealed_by_shop ON unsealed (shop);

-- Sealing takes the same advisory lock alone, so no record can join a period that it has closed.
CREATE FUNCTION lock_chains(keys text[], shops text[])
RETURNS TABLE (key text, head text, period int) LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock_shared(hashtext(current_schema));
    WITH locked AS (
        INSERT INTO chains (key) SELECT unnest(keys) ORDER BY 1
        ON CONFLICT (key) DO UPDATE SET head = chains.head RETURNING *
    )
    SELECT key, head, coalesce(open, 1)
    FROM locked JOIN unnest(keys, shops) AS asked (key, shop) USING (key)
    LEFT JOIN periods USING (shop)
$$;
