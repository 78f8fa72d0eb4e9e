"""A transcript writer that adds the time of each append to the turn's timings."""

from collections.abc import Callable, Sequence

from nucleic.core.model import Json
from nucleic.core.transcript.events import Event
from nucleic.core.transcript.records import Record
from nucleic.store.home import SessionFolder
from nucleic.store.transcript.writer import TranscriptWriter
from nucleic.telemetry.spans import Tally


class TimedTranscriptWriter(TranscriptWriter):
    def __init__(
        self, folder: SessionFolder, on_stored: Callable[[Sequence[Record]], None], tally: Tally
    ) -> None:
        self._tally = tally
        super().__init__(folder, on_stored)

    def record(self, events: Sequence[Event], private: Json | None = None) -> None:
        with self._tally:
            super().record(events, private)
