"""The shop's rules, the switch from request to plan, and its wording. Start with `desk.py`."""
