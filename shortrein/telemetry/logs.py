"""Logs, on standard error."""

import logging
import sys
import traceback

log = logging.getLogger("shortrein")


class _Stderr(logging.Handler):
    """Looks standard error up each time, since a progress bar may have taken it over."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


def log_to_stderr() -> None:
    if not log.handlers:
        log.addHandler(_Stderr())
        log.setLevel(logging.INFO)
        log.propagate = False


def log_failure(what: str, error: BaseException) -> None:
    """Log where an exception came from, without its message, which may quote a customer."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s: %s\n%s", what, type(error).__name__, frames.rstrip())
