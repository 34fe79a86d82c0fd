-- The locks are taken first, so that the particulars are read as their last holder left them.
CREATE FUNCTION lock_cases(ids text[])
RETURNS TABLE (id text, shop text, version int, body jsonb, particulars jsonb, now timestamptz)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    locked text[] := ARRAY(SELECT id FROM cases WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE);
BEGIN
    RETURN QUERY SELECT asked.id, found.shop, found.version, found.body, (
        SELECT body FROM particulars WHERE case_id = found.id AND expires_at > now()
    ), clock_timestamp()
    FROM unnest(ids) AS asked (id) LEFT JOIN LATERAL (
        SELECT * FROM cases WHERE id = asked.id AND asked.id = ANY (locked) OFFSET 0
    ) AS found ON true;
END $$;

DO $$ BEGIN
    ALTER TABLE cases ALTER body SET COMPRESSION lz4;
    ALTER TABLE transitions ALTER record SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    RAISE NOTICE 'this server was built without lz4, so it compresses more slowly';
END $$;
