"""Whether a learned router has learned difficulty, or only which group an item is from."""
