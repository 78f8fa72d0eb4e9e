"""Keeps an answer fresh that no feed carries. It does nothing unless an open dialog ticks it."""

from collections.abc import Callable
from typing import Generic, TypeVar

from nucleic.api import Client, NucleicError, Session
from nucleic.cli.dashboard.model.state import DashboardState

Answer = TypeVar("Answer")

_REST_PER_READ = 4  # A slow read is followed by a rest this many times as long.
_RETRY_S = 2.0
_FINAL_ERRORS = ("unsupported_command", "out_of_scope")


class Rereader(Generic[Answer]):
    def __init__(
        self,
        state: DashboardState,
        host: str,
        question: Callable[[Client], Answer],
        answered: Callable[[Answer], None] = lambda _: None,
        *,
        every_s: float = float("inf"),
    ) -> None:
        self._state, self._host, self._question = state, host, question
        self._answered, self._every_s = answered, every_s
        self._is_reading = False
        self._due_at = float("-inf")
        self._cause: object = None
        self.answer: Answer | None = None  # The latest, which an error does not take away.
        self.error: NucleicError | None = None

    def tick(self, cause: object = None) -> None:
        """Reads if that is due, or if `cause` has changed since the last read began."""
        if self._is_reading or (self.error and self.error.code in _FINAL_ERRORS):
            return
        began = self._state.now()
        if cause == self._cause and began < self._due_at:
            return

        def rest(least_s: float) -> None:
            now = self._state.now()
            self._is_reading = False
            self._due_at = now + max(least_s, _REST_PER_READ * (now - began))

        def done(answer: Answer) -> None:
            rest(self._every_s)
            self.answer, self.error = answer, None
            self._answered(answer)

        def failed(error: NucleicError) -> None:
            rest(_RETRY_S)
            self.error = error

        self._is_reading, self._cause = True, cause
        self._state.read(self._host, self._question, done, failed)

    def expire(self) -> None:
        """Has the next tick read again, even if a read is under way now."""
        self._cause = object()


def progress_of(state: DashboardState, host: str, is_wanted: Callable[[Session], bool]) -> object:
    """Changes when one of those sessions takes a step, but not with each word that it says."""
    return {
        (s.id, s.status, s.stage, s.rounds, s.verdict, s.review, s.landed, s.lines_added)
        for s in state.board.snapshots[host].sessions
        if is_wanted(s)
    }
