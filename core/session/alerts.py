"""Decides when to notify the user, and writes the short text that may leave the machine."""

from dataclasses import dataclass
from typing import Literal

from nucleic.core.session.state import State
from nucleic.core.session.status import status_of

Reason = Literal["waiting", "finished", "failed", "limited", "interrupted", "disk_full"]

_PHRASES: dict[Reason, str] = {
    "waiting": "needs you",
    "finished": "has finished",
    "failed": "has failed",
    "limited": "has reached a limit",
    "interrupted": "was cut off",
    "disk_full": "is paused, as the disk is full",
}


@dataclass(frozen=True)
class Alert:
    reason: Reason
    session_id: str
    label: str

    @classmethod
    def about(cls, state: State, reason: Reason) -> "Alert":
        """Builds an alert. A generated name quotes the prompt, so the id is used in its place."""
        return cls(reason, state.id, state.setup.name if state.setup.name_was_typed else state.id)

    @property
    def text(self) -> str:
        return f"{self.label} {_PHRASES[self.reason]}"


class AlertDetector:
    """Reports only what happened after `start`, so a new worker never repeats an alert."""

    def __init__(self, start: State) -> None:
        self._turns_completed = start.turns_completed
        self._halt = start.halt
        self._was_waiting = bool(start.waiting)
        self._was_paused = False

    def look(self, state: State, *, is_paused: bool = False) -> Alert | None:
        reason = self._pause(is_paused) or self._wait(state) or self._ending(state)
        return None if reason is None else Alert.about(state, reason)

    def _pause(self, is_paused: bool) -> Reason | None:
        was_paused, self._was_paused = self._was_paused, is_paused
        return "disk_full" if is_paused and not was_paused else None

    def _wait(self, state: State) -> Reason | None:
        was_waiting, self._was_waiting = self._was_waiting, bool(state.waiting)
        return "waiting" if self._was_waiting and not was_waiting else None

    def _ending(self, state: State) -> Reason | None:
        status, halt = status_of(state), state.halt
        if status == "idle" and state.turns_completed > self._turns_completed:
            self._turns_completed = state.turns_completed
            return "finished"
        if halt is None or halt.status != status:
            return None
        told, self._halt, self._turns_completed = self._halt, halt, state.turns_completed
        is_old = told is not None and (told.status, told.since) == (halt.status, halt.since)
        return None if is_old or halt.was_asked_for or state.resumes_on_reset else halt.status
