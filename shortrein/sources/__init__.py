"""Where tools get their facts."""
