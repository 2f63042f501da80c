"""OpenTelemetry spans."""

from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import trace

_tracer = trace.get_tracer("shortrein")


@contextmanager
def span(name: str, **attributes: str | int | float) -> Iterator[trace.Span]:
    """A span that records an exception's type alone, since its message may quote a customer."""
    prefixed = {f"shortrein.{key}": value for key, value in attributes.items()}
    with _tracer.start_as_current_span(
        name, attributes=prefixed, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except Exception as error:
            current.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise
