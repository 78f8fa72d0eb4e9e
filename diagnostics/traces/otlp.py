"""Exports a session's spans from a thread of its own.

The transcript is the queue: the session only signals that there is more, and the thread reads on
from where it was. So a receiver that hangs costs no memory, and a later worker sends what is left.
"""

import contextlib
import importlib.util
import threading
import time
from collections.abc import Callable, Sequence

from nucleic.core.errors import NucleicError
from nucleic.core.transcript.records import Record, decode
from nucleic.diagnostics.traces.results import Span
from nucleic.diagnostics.traces.timeline import Timeline
from nucleic.processes.actors import start_thread
from nucleic.store.config.user_config import Config
from nucleic.store.files import replace_file
from nucleic.store.home import SessionFolder
from nucleic.store.transcript import loading
from nucleic.store.transcript.reader import Reader
from nucleic.telemetry.log import Private, log

FLUSH_S = 0.5

_BATCH_SPANS = 256
_WORTH_SENDING = frozenset({"turn_finished", "checkpoint", "landed", "session_failed"})
_PACKAGES = ("opentelemetry.sdk.trace", "opentelemetry.exporter.otlp.proto.http", "requests")


def check_installed(config: Config) -> None:
    if config.otlp is not None and not all(map(_is_installed, _PACKAGES)):
        raise NucleicError(
            "otlp_missing",
            "The config has an [otlp] table, but the OpenTelemetry SDK is not installed.",
            "remove the table, or reinstall from Nucleic's source: pipx install --force '.[otlp]'",
        )


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ImportError:
        return False


class Export:
    """Exports one session's spans over OTLP. It does nothing until it is started."""

    def __init__(self, folder: SessionFolder) -> None:
        self._folder = folder
        self._cursor = folder.path / "otlp-seq"  # The last row whose spans were dealt with.
        # A snapshot, so that the next worker need not reread earlier rows.
        self._rest = folder.path / "otlp-rest.json"
        self._reader = Reader(folder, 0, 0)
        self._timeline: Timeline | None = None
        self._has_news = threading.Event()
        self._thread: threading.Thread | None = None
        self._is_closing = False
        self._sending_since: float | None = None

    def start(self, config: Config) -> None:
        if config.otlp is None:
            return
        try:
            from nucleic.diagnostics.traces.otlp_sender import OtlpSender
        except ImportError:
            log("otlp_missing")
            return
        send = OtlpSender(config.otlp, self._folder.id).send
        self._has_news.set()
        self._thread = start_thread("otlp", lambda: self._run(send))

    def on_stored(self, records: Sequence[Record]) -> None:
        if self._thread is not None and any(record.kind in _WORTH_SENDING for record in records):
            self._has_news.set()

    def close(self) -> None:
        """Sends what is left. It waits `FLUSH_S` at most, from the start of any open request."""
        if self._thread is not None:
            now = time.monotonic()
            deadline = (self._sending_since or now) + FLUSH_S
            self._is_closing = True
            self._has_news.set()
            self._thread.join(max(0.0, deadline - now))

    def _run(self, send: Callable[[Sequence[Span]], bool]) -> None:
        is_last = False
        while not is_last:
            self._has_news.wait()
            self._has_news.clear()
            is_last = self._is_closing
            try:
                self._catch_up(send)
            except Exception as error:  # Whatever it is, the session must go on.
                log("otlp_failed", error=Private(repr(error)))

    def _catch_up(self, send: Callable[[Sequence[Span]], bool]) -> None:
        done_seq, batch = self._done_seq(), list[Span]()
        if self._timeline is None and (rest := loading.cached(self._folder, self._rest)):
            self._timeline = Timeline(decode(rest.last_line[:-1]), rest.state)
            self._reader = Reader(self._folder, rest.state.seq, rest.offset)
        for record in self._reader.read():
            self._timeline = self._timeline or Timeline(record)
            batch += (span for span in self._timeline.feed(record) if span.seq > done_seq)
            if len(batch) >= _BATCH_SPANS:
                self._deliver(send, batch)
                batch = []
        if batch:
            self._deliver(send, batch)
        if self._reader.last_line and self._timeline and (state := self._timeline.at_rest):
            rest = loading.Loaded(state, self._reader.offset or 0, self._reader.last_line)
            loading.save_snapshot(self._folder, rest, self._rest)

    def _deliver(self, send: Callable[[Sequence[Span]], bool], batch: list[Span]) -> None:
        """Sends a batch. One that fails is dropped, because the SDK has already retried."""
        self._sending_since = time.monotonic()
        try:
            if not send(batch):
                log("otlp_dropped", spans=len(batch))
        finally:
            self._sending_since = None
        with contextlib.suppress(OSError):  # At worst, the next worker sends them again.
            replace_file(self._cursor, b"%d" % batch[-1].seq, durable=False)

    def _done_seq(self) -> int:
        try:
            return int(self._cursor.read_bytes())
        except (OSError, ValueError):
            return 0
