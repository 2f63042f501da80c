"""Tools, the broker that stands between them and their callers, and the workers that call them."""
