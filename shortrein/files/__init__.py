"""The one reader for the tables and text that users bring."""
