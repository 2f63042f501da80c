"""Spans and logs. They carry ids, names and counts, never a customer's words."""
