-- A rebuild has paused the shop. It holds no signing key, so decision must make the record of that.
ALTER TABLE shops ADD pause_unrecorded boolean NOT NULL DEFAULT false;
