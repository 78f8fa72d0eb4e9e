"""Queues events until they reach the transcript, in order, even if the disk is full for a while."""

from collections import deque
from collections.abc import Callable, Sequence

from nucleic.core.transcript.events import Event, TurnFinished
from nucleic.store.files import DiskFull
from nucleic.workers.logic.ports import TranscriptPort

# A step runs once, after everything before it is stored, so it reads the current state.
Step = Callable[[], Sequence[Event]]


class Backlog:
    def __init__(self, journal: TranscriptPort) -> None:
        self._journal = journal
        self._steps: deque[Step] = deque()
        self._unstored: Sequence[Event] = ()

    def add(self, step: Step) -> None:
        self._steps.append(step)

    def add_events(self, events: Sequence[Event]) -> None:
        self.add(lambda: events)

    def __bool__(self) -> bool:
        return bool(self._steps or self._unstored)

    def store(self) -> None:
        """Stores the backlog.

        After it raises `DiskFull`, the next call continues where it stopped.
        """
        while self:
            if not self._unstored:
                self._unstored = self._steps.popleft()()
                continue
            try:
                self._journal.record(self._unstored)
            except DiskFull as full:
                self._unstored = self._unstored[full.stored :]
                raise
            if isinstance(self._unstored[-1], TurnFinished):
                self._journal.sync()
            self._unstored = ()
