"""The ways that tickets arrive and replies leave."""
