"""Mixed cases under faults, judged from the simulators' records."""
