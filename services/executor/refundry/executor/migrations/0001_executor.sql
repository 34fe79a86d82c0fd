CREATE TABLE payouts (
    id        text PRIMARY KEY,
    shop      text NOT NULL,
    order_key text NOT NULL,
    resolved  boolean NOT NULL,
    body      jsonb NOT NULL,
    -- Copies of the command's parts, for reconciling.
    case_id   text NOT NULL,
    currency  text NOT NULL,
    minor     bigint NOT NULL,
    issued_at timestamptz NOT NULL,
    payments  text[] NOT NULL,
    refunds_seen text[] NOT NULL
);
CREATE INDEX payouts_by_time ON payouts (shop, issued_at);
CREATE UNIQUE INDEX one_unresolved_payout_per_order ON payouts (shop, order_key) WHERE NOT resolved;

-- Copies of each payout's shares, for reconciling.
CREATE TABLE shares (
    key         text PRIMARY KEY,
    shop        text NOT NULL,
    payout_id   text NOT NULL REFERENCES payouts,
    order_key   text NOT NULL,
    payment_id  text NOT NULL,
    provider_id text,
    currency    text NOT NULL,
    minor       bigint NOT NULL,
    status      text NOT NULL,
    corrected   boolean NOT NULL,
    sent_at     timestamptz,
    changed_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX shares_by_provider_id ON shares (shop, provider_id) WHERE provider_id IS NOT NULL;
CREATE INDEX shares_by_time ON shares (shop, changed_at);
CREATE INDEX shares_unresolved ON shares (shop)
    WHERE status IN ('reserved', 'sending', 'pending', 'unknown');

CREATE TABLE pauses (
    shop     text PRIMARY KEY,
    paused   boolean NOT NULL,
    sequence int NOT NULL
);

-- Each row debits one account and credits another with one amount, so the books always balance.
CREATE TABLE ledger (
    id         text PRIMARY KEY,
    shop       text NOT NULL,
    payout_id  text NOT NULL REFERENCES payouts,
    order_key  text NOT NULL,
    -- Both are null for store credit, which is taken from no payment.
    payment_id text,
    settled    bigint,
    refund_key text NOT NULL,
    kind       text NOT NULL,
    debit      text NOT NULL,
    credit     text NOT NULL,
    currency   text NOT NULL,
    minor      bigint NOT NULL CHECK (minor > 0),
    -- Unique, so a reservation is posted or voided, never both, and a posting is reversed once.
    follows    text UNIQUE REFERENCES ledger,
    at         timestamptz NOT NULL DEFAULT now(),
    operator   text,
    reason     text,
    CHECK ((kind, debit, credit) IN (
        ('reserve', 'refunds', 'refunds_pending'),
        ('post', 'refunds_pending', 'provider'),
        ('void', 'refunds_pending', 'refunds'),
        ('reverse', 'provider', 'refunds'),
        ('correct', 'refunds', 'provider'),
        ('correct', 'provider', 'refunds'),
        ('reserve', 'credit_granted', 'refunds_pending'),
        ('post', 'refunds_pending', 'store_credit'),
        ('void', 'refunds_pending', 'credit_granted')
    )),
    CHECK (debit <> 'refunds' OR (payment_id IS NOT NULL AND settled IS NOT NULL)),
    CHECK (kind <> 'correct' OR (operator IS NOT NULL AND reason IS NOT NULL)),
    CHECK ((kind = 'reserve') = (follows IS NULL))
);
CREATE INDEX ledger_by_payment ON ledger (shop, order_key, payment_id);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger
    EXECUTE FUNCTION refuse_change();

-- What is reserved or paid against one payment.
CREATE FUNCTION refunded(text, text, text) RETURNS bigint LANGUAGE sql AS $$
    SELECT coalesce(sum(minor * ((debit = 'refunds')::int - (credit = 'refunds')::int)), 0)
    FROM ledger WHERE (shop, order_key, payment_id) = ($1, $2, $3)
$$;

CREATE FUNCTION check_entry() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF NEW.follows IS NULL THEN
        PERFORM pg_advisory_xact_lock(hashtext(NEW.shop), hashtext(NEW.order_key));
        IF refunded(NEW.shop, NEW.order_key, NEW.payment_id) + NEW.minor > NEW.settled THEN
            RAISE EXCEPTION 'a payment cannot be refunded beyond what it took'
                USING ERRCODE = 'check_violation';
        END IF;
    ELSIF NOT EXISTS (
        SELECT FROM ledger earlier
        WHERE (earlier.id, earlier.refund_key, earlier.currency)
            = (NEW.follows, NEW.refund_key, NEW.currency)
        AND (NEW.kind = 'correct' OR (earlier.minor, earlier.credit) = (NEW.minor, NEW.debit))
    ) THEN
        RAISE EXCEPTION 'an entry must move on exactly what the entry before it moved'
            USING ERRCODE = 'check_violation';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER check_entry BEFORE INSERT ON ledger FOR EACH ROW EXECUTE FUNCTION check_entry();
