-- In PL/pgSQL, because the plans of a function in plain SQL are not kept.
CREATE OR REPLACE FUNCTION lock_chains(keys text[], shops text[])
RETURNS TABLE (key text, head text, period int) LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtext(current_schema));
    RETURN QUERY WITH locked AS (
        INSERT INTO chains (key) SELECT unnest(keys) ORDER BY 1
        ON CONFLICT (key) DO UPDATE SET head = chains.head RETURNING *
    )
    SELECT key, head,
        coalesce((SELECT open FROM periods WHERE shop = shops[array_position(keys, key)]), 1)
    FROM locked;
END $$;

-- These rows are gone in a moment, so compressing them would cost more than it saves.
ALTER TABLE outbox SET (toast_tuple_target = 8160);
ALTER TABLE work SET (toast_tuple_target = 8160);
