"""The steps that language models take, on what the local way leaves open. Start with `assist.py`."""
