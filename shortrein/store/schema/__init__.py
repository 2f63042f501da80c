"""The tables, a module for each concern. A test shows that the migrations produce exactly these."""
