"""A wish, matched against the customer's own orders and the catalogue. Start with `resolving.py`."""
