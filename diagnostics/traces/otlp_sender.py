"""Sends spans through the OpenTelemetry SDK. Imported only when `[otlp]` is configured."""

import hashlib
import logging
from collections.abc import Sequence

import requests
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from nucleic.core.version import VERSION
from nucleic.diagnostics.traces.results import Attributes, Span
from nucleic.store.config.user_config import OtlpConfig

_CONVENTIONAL = {
    "agent": "gen_ai.agent.name",
    "model": "gen_ai.request.model",
    "tool": "gen_ai.tool.name",
    "tokens_in": "gen_ai.usage.input_tokens",
    "tokens_out": "gen_ai.usage.output_tokens",
}


class _GivenIds(IdGenerator):
    """Supplies ids derived from the transcript, so a turn stays one trace across a restart."""

    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


class OtlpSender:
    def __init__(self, config: OtlpConfig, session: str) -> None:
        # The SDK's log would quote error texts.
        logging.getLogger("opentelemetry").setLevel(logging.CRITICAL + 1)
        self._session = session
        self._ids = _GivenIds()
        # Not `Resource.create`, whose detectors read the environment and the machine.
        resource = Resource({"service.name": "nucleic", "service.version": VERSION})
        provider = TracerProvider(
            sampler=ALWAYS_ON, resource=resource, id_generator=self._ids, shutdown_on_exit=False
        )
        self._tracer = provider.get_tracer("nucleic", VERSION)
        http = requests.Session()
        http.trust_env = False  # No proxy variable, and no login from ~/.netrc.
        self._exporter = OTLPSpanExporter(
            endpoint=config.endpoint, headers=config.headers, timeout=config.timeout_s, session=http
        )

    def send(self, spans: Sequence[Span]) -> bool:
        """Sends the spans, and returns whether the receiver accepted them."""
        return self._exporter.export(list(map(self._converted, spans))) is SpanExportResult.SUCCESS

    def _converted(self, span: Span) -> ReadableSpan:
        """Converts a span for the SDK. Each turn is one trace, and so is each merge."""
        scope = f"turn {span.turn}" if span.turn else f"row {span.seq}"
        trace_id, root_id = self._id(16, scope), self._id(8, scope)
        context = Context()
        self._ids.trace_id, self._ids.span_id = trace_id, root_id
        if span.turn and span.name != "turn":
            own = f"{span.name} {span.began_seq} {span.seq}"
            self._ids.span_id = self._id(8, own)
            root = trace.SpanContext(trace_id, root_id, is_remote=False)
            context = trace.set_span_in_context(trace.NonRecordingSpan(root), context)
        made = self._tracer.start_span(
            span.name, context, attributes=self._attributes(span), start_time=span.start_us * 1000
        )
        if "failed" in (span.attributes.get("outcome"), span.attributes.get("status")):
            made.set_status(trace.StatusCode.ERROR)
        made.end(span.end_us * 1000)
        assert isinstance(made, ReadableSpan)
        return made

    def _attributes(self, span: Span) -> Attributes:
        own = span.attributes | {"seq": span.seq} | ({"turn": span.turn} if span.turn else {})
        named = {_CONVENTIONAL.get(key, f"nucleic.{key}"): value for key, value in own.items()}
        return named | {"session.id": self._session, "thread_id": self._session}

    def _id(self, size: int, what: str) -> int:
        digest = hashlib.blake2b(f"{self._session} {what}".encode(), digest_size=size).digest()
        return int.from_bytes(digest)
