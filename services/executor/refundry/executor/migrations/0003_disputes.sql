-- The provider's record of each dispute, as it was last booked.
CREATE TABLE disputes (
    shop       text NOT NULL,
    id         text NOT NULL,
    record     jsonb,
    entries    int NOT NULL DEFAULT 0,
    changed_at timestamptz NOT NULL DEFAULT now(),
    -- It is read again at every reconciliation, however old, until its money is accounted for.
    in_doubt   boolean NOT NULL DEFAULT false,
    PRIMARY KEY (shop, id)
);

CREATE TABLE dispute_ledger (
    shop       text NOT NULL,
    id         text NOT NULL,
    dispute_id text NOT NULL,
    debit      text NOT NULL,
    credit     text NOT NULL,
    currency   text NOT NULL,
    minor      bigint NOT NULL CHECK (minor > 0),
    at         timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (shop, id),
    FOREIGN KEY (shop, dispute_id) REFERENCES disputes,
    CHECK ((debit = 'provider') <> (credit = 'provider'))
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON dispute_ledger
    EXECUTE FUNCTION refuse_change();

-- A response is remembered for ever, so its command can never be obeyed twice.
CREATE TABLE responses (
    shop    text NOT NULL,
    id      text NOT NULL,
    sent_at timestamptz,
    PRIMARY KEY (shop, id)
);
