"""Eligibility and amounts, computed from evidence. Start with `proposals.py`."""
