"""Labelled tickets, end to end."""
