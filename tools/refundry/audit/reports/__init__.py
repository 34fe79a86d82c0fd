"""The scorecard, the sample and the close, and the archive that they and the console read."""
