-- Differs after any restart, failover or restore, whether of the server or of these tables.
CREATE FUNCTION incarnation() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN extract(epoch FROM pg_postmaster_start_time()) || '/' || pg_relation_filenode('offsets');
END $$;

-- The incarnation that was last found to lack nothing that Kafka has, or else what it lacks. Only
-- `refundry rebuild` takes `lacks` away. Intake, which needs no clearance, has no row.
CREATE TABLE clearance (
    only_row    boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    incarnation text NOT NULL,
    lacks       text
);

CREATE FUNCTION require_clearance() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$
BEGIN
    IF (SELECT lacks IS NOT NULL OR incarnation <> incarnation() FROM clearance WHERE only_row) THEN
        RAISE EXCEPTION 'this schema may have been restored, and has not been cleared'
            USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    RETURN NULL;
END $$;

-- Every batch writes to the one and every job to the other. So a database that is swapped under a
-- running service commits nothing, however late the service notices.
CREATE TRIGGER require_clearance BEFORE INSERT ON offsets EXECUTE FUNCTION require_clearance();
CREATE TRIGGER require_clearance BEFORE INSERT OR UPDATE OR DELETE ON work
    EXECUTE FUNCTION require_clearance();
