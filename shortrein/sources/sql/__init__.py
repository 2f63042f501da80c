"""A company's own tables, through a declared mapping. Start with `schema.py`, then `warehouse.py`."""
