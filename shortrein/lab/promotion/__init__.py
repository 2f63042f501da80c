"""The graduation of a learned escalation rule. No stage can be skipped."""
