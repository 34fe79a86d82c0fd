-- A pause for a missing permission keeps the unsent payouts, which any other pause voids.
ALTER TABLE pauses ADD keeps_payouts boolean NOT NULL DEFAULT false;
