"""Carries one OpenTelemetry trace from a webhook to its reply, on each event and each job."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

from opentelemetry import context, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_W3C = TraceContextTextMapPropagator()
_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_tracer = trace.get_tracer("refundry")


@cache
def _is_exporting() -> bool:
    return any(map(os.environ.get, _ENDPOINTS))


@contextmanager
def exporting_traces(service: str) -> Iterator[None]:
    """Exports traces if the standard variables name a collector. Otherwise no SDK is loaded."""
    if not _is_exporting():
        yield
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=Resource.create({"service.name": f"refundry-{service}"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    try:
        yield
    finally:
        provider.shutdown()


def span(name: str, parent: str | None, **about: str) -> AbstractContextManager[None]:
    return _span(name, parent, about) if parent or _is_exporting() else nullcontext()


@contextmanager
def continuing(parent: str | None) -> Iterator[None]:
    """Continues a trace, for what one task does on another's behalf."""
    token = context.attach(_W3C.extract({"traceparent": parent})) if parent else None
    try:
        yield
    finally:
        if token:
            context.detach(token)


@contextmanager
def _span(name: str, parent: str | None, about: dict[str, str]) -> Iterator[None]:
    """Opens a span. It records only an exception's type, as a message may quote a customer."""
    with _tracer.start_as_current_span(
        name,
        _W3C.extract({"traceparent": parent} if parent else {}),
        attributes={f"refundry.{key}": value for key, value in about.items()},
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        try:
            yield
        except Exception as error:
            current.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise


def traceparent() -> str | None:
    if trace.get_current_span() is trace.INVALID_SPAN:
        return None
    carrier: dict[str, str] = {}
    _W3C.inject(carrier)
    return carrier.get("traceparent")
