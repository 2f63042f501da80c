"""The wording of answers. Each statement carries the evidence for what it says. Start with `answering.py`."""
