"""Whether choosing stages for each ticket pays for itself."""
