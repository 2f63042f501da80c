"""Hashes that are the same on every machine."""

import hashlib
from typing import Any

import rfc8785


def digest(value: Any) -> str:
    """SHA-256 of a JSON value in canonical form (RFC 8785)."""
    return digest_bytes(rfc8785.dumps(value))


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
