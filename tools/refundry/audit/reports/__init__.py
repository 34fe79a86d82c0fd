"""Makes the scorecard, the sample and the monthly close from an archive of the records."""
