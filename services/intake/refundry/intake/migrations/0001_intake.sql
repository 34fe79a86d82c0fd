-- How many of each ticket's audits have been passed on.
CREATE TABLE tickets (
    id           bigint PRIMARY KEY,
    read_through int NOT NULL DEFAULT 0
);

-- Operators' commands, each with decision's answer once it has come.
CREATE TABLE operations (
    id       text PRIMARY KEY,
    shop     text NOT NULL,
    request  text NOT NULL,
    receipt  text,
    asked_at timestamptz NOT NULL DEFAULT now()
);
