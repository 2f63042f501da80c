"""A company's live API, through a declared mapping. Start with `api.py`."""
