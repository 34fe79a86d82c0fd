ALTER TABLE work ADD traceparent text, ADD first_due_at timestamptz;

-- An id from a lasting topic is kept for ever, as its record is.
ALTER TABLE inbox ADD lasting boolean NOT NULL DEFAULT false;
CREATE INDEX inbox_by_age ON inbox (received_at) WHERE NOT lasting;
