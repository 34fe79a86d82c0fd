-- Payouts that had no result when the database was rebuilt. The record of sending them may be among
-- what was lost, so each is looked for at the provider, and none is voided. Only a rebuild adds any.
CREATE TABLE maybe_sent (payout_id text PRIMARY KEY);
