"""One ticket, from classification to outcome. Start with `decide.py`."""
