-- When the next ticket update may be made. Zendesk's limit is the account's, so replicas share it.
CREATE TABLE pace (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    next_at  timestamptz NOT NULL
);
INSERT INTO pace (next_at) VALUES (now());
