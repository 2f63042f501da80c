"""The shop's six workers, a file each."""
