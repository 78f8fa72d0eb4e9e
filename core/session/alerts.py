"""Decides when to notify the user, and writes the short text that may leave the machine."""

from dataclasses import dataclass, replace
from typing import Literal

from nucleic.core.session.info import Session
from nucleic.core.session.loop import is_reported_by_workflow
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


@dataclass(frozen=True)
class Told:
    """How much of a session's history has been reported already."""

    turns_completed: int = 0
    halt: tuple[str, str] | None = None  # The status and the time of the latest halt.
    is_paused: bool = False

    @classmethod
    def everything(cls, state: State, *, is_paused: bool = False) -> "Told":
        halt = (state.halt.status, state.halt.since) if state.halt else None
        return cls(state.turns_completed, halt, is_paused)

    def pause(self, is_paused: bool) -> tuple[Reason | None, "Told"]:
        if is_paused == self.is_paused:
            return None, self
        return "disk_full" if is_paused else None, replace(self, is_paused=is_paused)

    def ending(self, state: State) -> tuple[Reason | None, "Told"]:
        """Returns how the session has ended, if that is news, and what is told after that."""
        reason, told = self._ending(state)
        is_left_to_workflow = reason != "interrupted" and is_reported_by_workflow(state)
        is_fixing = state.watch is not None and state.watch.status == "fixing"
        is_left_to_watch = reason == "finished" and is_fixing
        return None if is_left_to_workflow or is_left_to_watch else reason, told

    def _ending(self, state: State) -> tuple[Reason | None, "Told"]:
        status, halt = status_of(state), state.halt
        if status == "idle" and state.turns_completed > self.turns_completed:
            return "finished", replace(self, turns_completed=state.turns_completed)
        if halt is None or halt.status != status:
            return None, self
        now = Told.everything(state, is_paused=self.is_paused)
        is_quiet = now.halt == self.halt or halt.was_asked_for or state.resumes_on_reset
        return None if is_quiet else halt.status, now


class AlertDetector:
    """Reports only what happened after `start`, so a new worker never repeats an alert."""

    def __init__(self, start: State) -> None:
        self._told = Told.everything(start)
        self._was_waiting = bool(start.waiting)

    def look(self, state: State, *, is_paused: bool = False) -> Alert | None:
        reason = self._pause(is_paused) or self._wait(state) or self._ending(state)
        return None if reason is None else Alert.about(state, reason)

    def _pause(self, is_paused: bool) -> Reason | None:
        reason, self._told = self._told.pause(is_paused)
        return reason

    def _wait(self, state: State) -> Reason | None:
        was_waiting, self._was_waiting = self._was_waiting, bool(state.waiting)
        return "waiting" if self._was_waiting and not was_waiting else None

    def _ending(self, state: State) -> Reason | None:
        reason, self._told = self._told.ending(state)
        return reason


def change_between(before: Session | None, now: Session) -> Reason | None:
    """Returns what is news in a session whose transcript is on another machine."""
    if before is not None and (before.status, before.finished_seq) == (
        now.status,
        now.finished_seq,
    ):
        return None
    if now.status == "waiting":
        return None if before is not None and before.status == "waiting" else "waiting"
    if now.is_child or now.workflow is not None or now.resumes_on_reset:
        return None
    if now.status == "idle":
        return "finished" if now.unseen else None
    return now.status if now.status in ("failed", "limited") else None
