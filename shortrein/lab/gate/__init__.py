"""Pass or fail for a change, against a stored baseline."""
