-- A return's label, named by the payout that opened the return. It is remembered for ever, so its
-- command can never be obeyed twice. Its link, tracking code and addresses are not kept.
CREATE TABLE labels (
    shop        text NOT NULL,
    payout_id   text NOT NULL,
    -- The first command about it.
    command     jsonb NOT NULL,
    void_wanted boolean NOT NULL DEFAULT false,
    -- Stored before the label is bought.
    shipment_id text,
    -- The latest report.
    outcome     jsonb,
    PRIMARY KEY (shop, payout_id)
);
CREATE INDEX ON labels (shipment_id);
