-- How many of each messaging or chat ticket's messages have been passed on. They are no audits.
CREATE TABLE chats (
    ticket_id    bigint PRIMARY KEY,
    read_through int NOT NULL
);
