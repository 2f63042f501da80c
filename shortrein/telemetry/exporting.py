"""Sending spans over OTLP. This module is imported only when an endpoint is set."""

import os
from importlib.metadata import version

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator

from shortrein.core.errors import DeskError
from shortrein.telemetry.spans import root_ids

# A busy runner makes thousands of spans a second; the default queue of 2,048 would drop some.
_QUEUE_SIZE = 20_000


class TicketIds(RandomIdGenerator):
    def generate_trace_id(self) -> int:
        return ids[0] if (ids := root_ids.get()) else super().generate_trace_id()

    def generate_span_id(self) -> int:
        return ids[1] if (ids := root_ids.get()) else super().generate_span_id()


class _Resource(Resource):
    """The exporter hashes a span's resource for every span, and the SDK does so by writing it as JSON."""

    def __hash__(self) -> int:
        return hash(self.schema_url)


def export_spans() -> None:
    """Does nothing if the program already has a tracer provider."""
    if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return
    protocol = os.getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.getenv("OTEL_EXPORTER_OTLP_PROTOCOL")
    if protocol not in (None, "", "http/protobuf"):
        raise DeskError(
            f"Spans are sent as http/protobuf, not {protocol}. Unset OTEL_EXPORTER_OTLP_PROTOCOL, "
            "and give the collector's HTTP port, usually 4318."
        )
    resource = Resource.create({"service.version": version("shortrein")})
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "shortrein"}))
    provider = TracerProvider(
        resource=_Resource(resource.attributes, resource.schema_url), id_generator=TicketIds()
    )
    size = None if "OTEL_BSP_MAX_QUEUE_SIZE" in os.environ else _QUEUE_SIZE
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), max_queue_size=size))
    trace.set_tracer_provider(provider)
