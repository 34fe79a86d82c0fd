-- How far each of a shop's polls has read its list of changed orders.
CREATE TABLE poll_cursors (
    shop      text NOT NULL,
    poll      text NOT NULL,
    listed_at timestamptz NOT NULL,
    -- The policy and rules under which the cases were last read. Under others, all are read again.
    basis     text NOT NULL,
    PRIMARY KEY (shop, poll)
);

CREATE INDEX disputes_open ON disputes (shop) WHERE NOT ended;
CREATE INDEX cases_waiting ON cases (shop, order_key) WHERE state = 'waiting';
