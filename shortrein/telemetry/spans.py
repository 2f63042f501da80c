"""OpenTelemetry spans.

A ticket's trace id is derived from its own id. So intake, deciding, acting and delivery fall in one
trace, in whichever processes they run and days apart, with nothing stored or passed between them.
"""

import hashlib
from contextvars import ContextVar
from types import TracebackType

from opentelemetry import context, trace
from opentelemetry.trace import NonRecordingSpan, Span, SpanContext, StatusCode, TraceFlags

_tracer = trace.get_tracer("shortrein")
_SAMPLED, _UNSAMPLED = TraceFlags(TraceFlags.SAMPLED), TraceFlags(TraceFlags.DEFAULT)

root_ids: ContextVar[tuple[int, int] | None] = ContextVar("root_ids", default=None)
"""The trace id and span id that the span now starting must take."""


class span:
    """A span that records an exception's type alone, since its message may quote a customer.

    With a `ticket` attribute it joins that ticket's trace. Names without a dot get the prefix `shortrein.`.
    """

    def __init__(self, name: str, /, **attributes: str | int | float) -> None:
        ticket_id = attributes.get("ticket")
        named = {key if "." in key else f"shortrein.{key}": value for key, value in attributes.items()}
        parent = None if ticket_id is None else _within_trace_of(str(ticket_id))
        self._span = _tracer.start_span(name, parent, attributes=named)

    def __enter__(self) -> Span:
        self._outer = context.attach(trace.set_span_in_context(self._span))
        return self._span

    def __exit__(self, kind: type | None, error: BaseException | None, _: TracebackType | None) -> None:
        context.detach(self._outer)
        if isinstance(error, Exception):
            self._span.set_status(StatusCode.ERROR, type(error).__name__)
        self._span.end()


def begin_trace(ticket_id: str) -> None:
    """Emit the root of a ticket's trace."""
    outer = root_ids.set(ids_of(ticket_id))
    try:
        _tracer.start_span("intake", context.Context(), attributes={"shortrein.ticket": ticket_id}).end()
    finally:
        root_ids.reset(outer)


def flush_spans() -> None:
    """For a process that is about to end by a signal, which skips the SDK's own flush."""
    if flush := getattr(trace.get_tracer_provider(), "force_flush", None):
        flush()


def ids_of(ticket_id: str) -> tuple[int, int]:
    """The trace id, and the id of the root span."""
    digest = hashlib.sha256(ticket_id.encode()).digest()
    return int.from_bytes(digest[:16]), int.from_bytes(digest[16:24])


def _within_trace_of(ticket_id: str) -> context.Context | None:
    trace_id, root_id = ids_of(ticket_id)
    if trace.get_current_span().get_span_context().trace_id == trace_id:
        return None
    # A sampler decides by trace id, so asking again gives the answer that the root was given.
    sampler = getattr(trace.get_tracer_provider(), "sampler", None)
    sampled = sampler and sampler.should_sample(context.Context(), trace_id, "intake").decision.is_sampled()
    root = SpanContext(trace_id, root_id, is_remote=True, trace_flags=_SAMPLED if sampled else _UNSAMPLED)
    return trace.set_span_in_context(NonRecordingSpan(root))
