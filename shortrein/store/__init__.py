"""The database: the record of every ticket, review and effect.

Functions here take an open connection, so that a caller can do several in one transaction.
"""
