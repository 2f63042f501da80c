"""Logs, on standard error. An exception is shown without its message, which may quote a customer."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

log = logging.getLogger("shortrein")


class _Stderr(logging.Handler):
    """Looks standard error up each time, since a progress bar may have taken it over."""

    as_json = False

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        message = record.getMessage().strip()
        message = _with_origin(message, error) if error else message
        sys.stderr.write(f"{_json_line(record, message) if self.as_json else message}\n")


_handler = _Stderr()


def log_to_stderr(*, as_json: bool = False) -> None:
    _handler.as_json = as_json
    for logger, level in ((log, logging.INFO), (logging.getLogger("uvicorn"), logging.WARNING)):
        logger.addHandler(_handler)
        logger.setLevel(level)
        logger.propagate = False


def log_failure(what: str, error: BaseException) -> None:
    """Log where an exception came from."""
    log.error("%s", _with_origin(what, error))


def _with_origin(what: str, error: BaseException) -> str:
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"{what}: {type(error).__name__}\n{frames}".rstrip()


def _json_line(record: logging.LogRecord, message: str) -> str:
    from opentelemetry import trace

    line = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": message,
    }
    if (current := trace.get_current_span().get_span_context()).is_valid:
        line |= {"trace_id": f"{current.trace_id:032x}", "span_id": f"{current.span_id:016x}"}
    return json.dumps(line)
