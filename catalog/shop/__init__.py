"""The shop's own database: its tables, how they are read, and how approved actions change them."""
