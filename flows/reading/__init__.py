"""What a ticket asks for, before any order is looked at. Start with `wishes.py`."""
