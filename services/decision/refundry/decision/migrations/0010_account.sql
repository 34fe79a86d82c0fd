-- What the account of value needs to know of each payout. Earlier ones have only their lines.
ALTER TABLE payouts
    ADD failed boolean NOT NULL DEFAULT false, ADD breakdown jsonb, ADD change jsonb;
UPDATE payouts SET failed = true FROM cases, jsonb_array_elements(cases.body -> 'payouts') AS stored
WHERE payouts.minor = 0 AND cases.id = payouts.case_id
    AND stored #>> '{command,payout_id}' = payouts.id AND stored #>> '{result,status}' = 'failed'
    AND stored #>> '{result,deed,status}' IS DISTINCT FROM 'succeeded';
-- `write_rows` stores these from the next migration on.
ALTER TYPE payout_row
    ADD ATTRIBUTE failed boolean, ADD ATTRIBUTE breakdown jsonb, ADD ATTRIBUTE change jsonb;
