-- The ids of the events that this service has taken in. A second copy finds its id here.
CREATE TABLE inbox (
    id          text PRIMARY KEY,
    received_at timestamptz NOT NULL DEFAULT now()
);

-- How far each partition has been taken in, committed with its effects.
CREATE TABLE offsets (
    topic       text   NOT NULL,
    partition   int    NOT NULL,
    next_offset bigint NOT NULL,
    PRIMARY KEY (topic, partition)
);

-- Events that are committed but not yet acknowledged by Kafka.
CREATE TABLE outbox (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    topic        text  NOT NULL,
    key          text  NOT NULL,
    value        bytea NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    leased_until timestamptz NOT NULL DEFAULT '-infinity'
);
CREATE INDEX outbox_by_key ON outbox (topic, key, id);

-- Work that needs an outside call, or a later time. While a job is leased, due_at is the end of
-- the lease, so the job of a dead process simply falls due again.
CREATE TABLE work (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    queue      text NOT NULL,
    key        text NOT NULL,
    payload    text NOT NULL DEFAULT '',
    is_timer   boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    due_at     timestamptz NOT NULL DEFAULT now(),
    leased     boolean NOT NULL DEFAULT false,
    -- Each claim counts one up, so this is also the token that fences an earlier holder out.
    attempts   int NOT NULL DEFAULT 0
);
CREATE INDEX work_by_key ON work (queue, key, id);
CREATE INDEX work_by_due ON work (queue, due_at);
-- Of two timers set at once, one that is due could otherwise wait behind one that is not.
CREATE UNIQUE INDEX one_timer_for_a_key ON work (queue, key) WHERE is_timer AND attempts = 0;

-- Calls to a model, for each ticket and for each of a shop's days.
CREATE TABLE model_calls (
    key   text PRIMARY KEY,
    calls int NOT NULL,
    since timestamptz NOT NULL DEFAULT now()
);

-- For the tables that are evidence. A service's role does not own them, so it cannot lift this.
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME USING ERRCODE = 'restrict_violation';
END $$;
