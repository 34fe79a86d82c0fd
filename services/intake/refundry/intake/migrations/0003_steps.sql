-- The rows of one step. Each type has a twin in `store.py`.
CREATE TYPE ticket_row AS (id bigint, read_before int, read_through int);
CREATE TYPE intake_rows AS (tickets ticket_row[]);

CREATE FUNCTION write_rows(given intake_rows) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ticket ticket_row;
BEGIN
    FOREACH ticket IN ARRAY given.tickets LOOP
        INSERT INTO tickets VALUES (ticket.id, ticket.read_through) ON CONFLICT (id)
        DO UPDATE SET read_through = excluded.read_through
        WHERE tickets.read_through = ticket.read_before;
        IF NOT FOUND THEN
            PERFORM conflict('a ticket');
        END IF;
    END LOOP;
END $$;
