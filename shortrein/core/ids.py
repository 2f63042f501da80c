"""Identifiers."""

import secrets
import time


def new_id(prefix: str) -> str:
    """An unguessable id that sorts by time, so that indexes grow at their end."""
    return f"{prefix}_{time.time_ns() // 1_000_000:011x}{secrets.token_hex(7)}"
