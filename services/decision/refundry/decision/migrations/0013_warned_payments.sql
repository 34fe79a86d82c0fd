-- Payments that have had an early fraud warning, as a charge need not name its order.
-- What `warned_orders` holds still counts.
CREATE TABLE warned_payments (
    shop       text NOT NULL,
    payment_id text NOT NULL,
    PRIMARY KEY (shop, payment_id)
);
