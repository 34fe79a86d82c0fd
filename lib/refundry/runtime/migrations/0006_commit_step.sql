-- A step sends all that it has changed in one call of `commit_step`, which makes the writes one
-- plain statement after another. A step may have read without locks, so each write checks that what
-- it replaces is still what was read. Each type here has a twin in `runtime/db/changes.py`.

CREATE TYPE received_event AS (id text, lasting boolean);
CREATE TYPE read_offset AS (topic text, partition int, next_offset bigint);
CREATE TYPE held_job AS (id bigint, attempts int, finished boolean);
CREATE TYPE chain_link AS (
    key text, shop text, period int, previous text, digest text, type text, currency text,
    minor bigint
);
CREATE TYPE timer AS (queue text, key text, at timestamptz);
CREATE TYPE new_job AS (
    queue text, key text, payload text, traceparent text, unless_waiting boolean, may_start boolean
);
CREATE TYPE outgoing_event AS (topic text, key text, value bytea);

-- Fails the step, which is then loaded and worked out again.
CREATE FUNCTION conflict(subject text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% changed after it was read', subject USING ERRCODE = 'serialization_failure';
END $$;

CREATE FUNCTION add_to_inbox(events received_event[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    added int;
BEGIN
    INSERT INTO inbox (id, lasting) SELECT * FROM unnest(events) ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS added = ROW_COUNT;
    IF added < cardinality(events) THEN
        PERFORM conflict('the inbox');
    END IF;
END $$;

-- Ends or renews the jobs, unless a lease has passed to another replica. Returns whether a job was
-- waiting behind one that has ended.
CREATE FUNCTION update_held_jobs(jobs held_job[], lease interval) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    job held_job;
    more boolean := false;
    is_followed boolean;
BEGIN
    FOREACH job IN ARRAY jobs LOOP
        IF job.finished THEN
            DELETE FROM work this WHERE id = job.id AND attempts = job.attempts RETURNING EXISTS (
                SELECT FROM work WHERE queue = this.queue AND key = this.key AND id <> this.id
            ) INTO is_followed;
            more := more OR is_followed;
        ELSE
            -- The workers' own renewal skips a locked row, as a job of many steps often is.
            UPDATE work SET due_at = clock_timestamp() + lease
            WHERE id = job.id AND attempts = job.attempts;
        END IF;
        IF NOT FOUND THEN
            RAISE EXCEPTION 'another replica has this job' USING ERRCODE = 'object_in_use';
        END IF;
    END LOOP;
    RETURN more;
END $$;

CREATE FUNCTION extend_chains(links chain_link[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    link chain_link;
BEGIN
    -- Sealing takes this lock alone, so no record can join a period that it has closed.
    PERFORM pg_advisory_xact_lock_shared(hashtext(current_schema));
    FOREACH link IN ARRAY links LOOP
        INSERT INTO chains SELECT link.key, link.digest
        WHERE link.period = coalesce((SELECT open FROM periods WHERE shop = link.shop), 1)
        ON CONFLICT (key) DO UPDATE SET head = excluded.head
        WHERE chains.head IS NOT DISTINCT FROM link.previous;
        IF NOT FOUND THEN
            PERFORM conflict('a chain or its period');
        END IF;
    END LOOP;
    INSERT INTO unsealed SELECT shop, digest, type, currency, minor FROM unnest(links);
END $$;

-- Replaces whatever has yet to start under each timer's key. A timer with no time only cancels.
-- No key is given twice.
CREATE FUNCTION set_timers(timers timer[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM work WHERE attempts = 0 AND id = ANY (ARRAY(
        SELECT replaced.id FROM unnest(timers) AS timer, LATERAL (
            SELECT id FROM work WHERE queue = timer.queue AND key = timer.key AND attempts = 0
                AND (NOT is_timer OR timer.at IS NULL) OFFSET 0
        ) AS replaced
    ));
    INSERT INTO work (queue, key, is_timer, due_at, first_due_at)
    SELECT queue, key, true, at, at FROM unnest(timers) WHERE at IS NOT NULL
    ON CONFLICT (queue, key) WHERE is_timer AND attempts = 0
    DO UPDATE SET due_at = excluded.due_at, first_due_at = excluded.due_at;
END $$;

-- Adds the jobs, in order. One that may start, and is behind no other of its key, is leased to the
-- caller at once. Returns the id of each such job, and null for each of the others. Only the first
-- job of a key is given as one that `may_start`.
CREATE FUNCTION add_jobs(jobs new_job[], lease interval) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    job new_job;
    ids bigint[] := '{}';
    started bigint;
    waiting new_job[] := '{}';
BEGIN
    FOREACH job IN ARRAY jobs LOOP
        started := NULL;
        -- Without the lock, two commits could each start a job of one key, unseen by the other.
        IF job.may_start
            AND pg_try_advisory_xact_lock(hashtext(current_schema || job.queue), hashtext(job.key))
        THEN
            INSERT INTO work (queue, key, payload, traceparent, leased, attempts, due_at)
            SELECT job.queue, job.key, job.payload, job.traceparent, true, 1, clock_timestamp() + lease
            WHERE NOT EXISTS (SELECT FROM work WHERE queue = job.queue AND key = job.key)
            RETURNING id INTO started;
        END IF;
        IF started IS NULL THEN
            waiting := waiting || job;
        END IF;
        ids := ids || started;
    END LOOP;
    IF cardinality(waiting) > 0 THEN
        INSERT INTO work (queue, key, payload, traceparent)
        SELECT queue, key, payload, traceparent FROM unnest(waiting) WITH ORDINALITY AS given
        WHERE NOT (unless_waiting AND EXISTS (
            SELECT FROM work WHERE queue = given.queue AND key = given.key AND NOT leased OFFSET 0
        )) ORDER BY ordinality;
    END IF;
    RETURN ids;
END $$;

-- Adds the events, in order. Returns the id of each, and of the event of its key that must be sent
-- before it.
CREATE FUNCTION add_to_outbox(
    events outgoing_event[], held_until timestamptz, OUT ids bigint[], OUT previous_ids bigint[]
) LANGUAGE plpgsql AS $$
BEGIN
    WITH added AS (
        INSERT INTO outbox (topic, key, value, leased_until)
        SELECT topic, key, value, held_until FROM unnest(events) WITH ORDINALITY ORDER BY ordinality
        RETURNING id
    ) SELECT array_agg(id ORDER BY id) INTO ids FROM added;
    previous_ids := ARRAY(
        SELECT (
            -- With `key =`, the planner could choose to walk the whole table by id.
            SELECT id FROM outbox
            WHERE topic = event.topic AND key BETWEEN event.key AND event.key AND id < ids[ordinality]
            ORDER BY key DESC, id DESC LIMIT 1
        ) FROM unnest(events) WITH ORDINALITY AS event ORDER BY ordinality
    );
END $$;

-- Writes a service's own rows. Each service that has any defines this again for its type of rows.
CREATE FUNCTION write_rows(nothing boolean) RETURNS void LANGUAGE plpgsql AS $$ BEGIN END $$;

CREATE FUNCTION commit_step(
    received received_event[], held held_job[], links chain_link[], timers timer[], jobs new_job[],
    events outgoing_event[], reached read_offset[], lease interval, sends_now boolean,
    own_rows anyelement,
    OUT job_ids bigint[], OUT event_ids bigint[], OUT previous_ids bigint[], OUT more_jobs boolean
) LANGUAGE plpgsql AS $$
BEGIN
    IF cardinality(received) > 0 THEN
        PERFORM add_to_inbox(received);
    END IF;
    more_jobs := update_held_jobs(held, lease);
    PERFORM write_rows(own_rows);
    IF cardinality(links) > 0 THEN
        PERFORM extend_chains(links);
    END IF;
    IF cardinality(timers) > 0 THEN
        PERFORM set_timers(timers);
    END IF;
    job_ids := add_jobs(jobs, lease);
    IF cardinality(events) > 0 THEN
        SELECT * INTO event_ids, previous_ids FROM add_to_outbox(
            events, CASE WHEN sends_now THEN clock_timestamp() + lease ELSE '-infinity' END
        );
    END IF;
    IF cardinality(reached) > 0 THEN
        INSERT INTO offsets SELECT * FROM unnest(reached) ON CONFLICT (topic, partition)
        DO UPDATE SET next_offset = greatest(offsets.next_offset, excluded.next_offset);
    END IF;
END $$;

-- Deletes what Kafka has acknowledged, gives up some leases, and then claims what nobody holds.
-- Only the oldest event of a key can be claimed, so neither a failed send nor a second replica can
-- change their order.
CREATE FUNCTION sync_outbox(acknowledged bigint[], released bigint[], lease interval, most int)
RETURNS TABLE (id bigint, topic text, key text, value bytea) LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    -- If a crash undoes this, the events are only sent again.
    SET LOCAL synchronous_commit = off;
    DELETE FROM outbox WHERE id = ANY (acknowledged);
    UPDATE outbox SET leased_until = '-infinity' WHERE id = ANY (released);
    RETURN QUERY UPDATE outbox SET leased_until = now() + lease WHERE id = ANY (ARRAY(
        SELECT id FROM outbox this
        WHERE leased_until <= now() AND NOT EXISTS (
            SELECT FROM outbox earlier
            WHERE (earlier.topic, earlier.key) = (this.topic, this.key) AND earlier.id < this.id
            OFFSET 0
        )
        ORDER BY id LIMIT most FOR UPDATE SKIP LOCKED
    ))
    RETURNING id, topic, key, value;
END $$;
