"""A learned escalation rule as the live cascade meets it. `lab` trains and promotes it."""
