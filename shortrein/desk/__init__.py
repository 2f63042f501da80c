"""A desk: what it is, its settings, its bundle, and how one is made and loaded."""
