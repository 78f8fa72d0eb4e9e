"""An OTLP/HTTP receiver on loopback that decodes the real protobuf."""

import contextlib
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass(frozen=True)
class ReceivedSpan:
    name: str
    trace_id: bytes
    span_id: bytes
    parent_id: bytes
    duration_ns: int
    attributes: dict
    resource: dict


class Receiver:
    """`bodies` and `headers` hold each request as it came. Clear `answers` to make it hang."""

    def __init__(self):
        self.endpoint = None
        self.bodies, self.headers = [], []
        self.answers = threading.Event()

    @property
    def config(self):
        return f'[otlp]\nendpoint = "{self.endpoint}"\n'

    @property
    def spans(self):
        return [
            ReceivedSpan(
                span.name,
                span.trace_id,
                span.span_id,
                span.parent_span_id,
                span.end_time_unix_nano - span.start_time_unix_nano,
                _plain(span.attributes),
                _plain(group.resource.attributes),
            )
            for body in list(self.bodies)
            for group in ExportTraceServiceRequest.FromString(body).resource_spans
            for scope in group.scope_spans
            for span in scope.spans
        ]


def _plain(attributes):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in attributes}


@contextlib.contextmanager
def otlp_receiver():
    receiver = Receiver()
    receiver.answers.set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            length = int(self.headers["Content-Length"])
            if len(body := self.rfile.read(length)) < length:
                return  # Its sender was killed.
            receiver.headers.append({name.lower(): value for name, value in self.headers.items()})
            receiver.bodies.append(body)
            receiver.answers.wait()
            with contextlib.suppress(OSError):
                self.send_response(200)
                self.send_header("Content-Length", "0")
                self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        receiver.endpoint = f"http://127.0.0.1:{server.server_port}/v1/traces"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.answers.set()
            server.shutdown()
