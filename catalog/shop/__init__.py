"""The shop's own database: how it is mapped and read, and how approved actions change it."""
