-- In PL/pgSQL, because the plans of a function in plain SQL are not kept.
CREATE OR REPLACE FUNCTION refunded(text, text, text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT coalesce(sum(minor * ((debit = 'refunds')::int - (credit = 'refunds')::int)), 0)
        FROM ledger WHERE (shop, order_key, payment_id) = ($1, $2, $3)
    );
END $$;
