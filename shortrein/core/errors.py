"""Errors, split by who must act. Each has a stable code, and its message says the remedy."""

from typing import ClassVar


class ShortreinError(Exception):
    """A failure that is explained to the user, never shown as a traceback."""

    code: ClassVar[str] = "error"


class InputError(ShortreinError):
    """The sender must correct what they sent."""

    code = "invalid_input"


class NotFoundError(ShortreinError):
    """The caller named something that does not exist, or that is not theirs."""

    code = "not_found"


class ConflictError(ShortreinError):
    """The request contradicts something already recorded."""

    code = "conflict"


class ForbiddenError(ShortreinError):
    """The caller is known, and may not do this."""

    code = "forbidden"


class DeskError(ShortreinError):
    """The engineer must correct the desk: its settings, code or data."""

    code = "invalid_desk"


class UnavailableError(ShortreinError):
    """Something we depend on is down or busy. Trying again later may work."""

    code = "unavailable"
