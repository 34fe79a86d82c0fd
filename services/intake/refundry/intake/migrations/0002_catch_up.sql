-- Whole seconds, as Zendesk's times are.
CREATE TABLE brands (
    id             bigint PRIMARY KEY,
    switched_on_at timestamptz NOT NULL DEFAULT date_trunc('second', now())
);

-- How far Zendesk's export of changed tickets has been read.
CREATE TABLE catch_up (cursor text);
INSERT INTO catch_up VALUES (NULL);
