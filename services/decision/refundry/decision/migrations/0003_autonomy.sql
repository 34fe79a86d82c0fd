-- What each action has earned, under the mode that the policy gave it.
CREATE TABLE track_records (
    shop        text NOT NULL REFERENCES shops,
    action      text NOT NULL,
    policy_mode text NOT NULL,
    body        jsonb NOT NULL,
    PRIMARY KEY (shop, action)
);
