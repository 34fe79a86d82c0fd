"""The rules: pure functions of facts and a policy. Time is one of the facts."""
