"""Limits on classifying a command: the error for what cannot be read, and the work budget."""

import time

from nucleic.approvals.assessment import Part
from nucleic.core.limits import CLASSIFY_CPU_MS_MAX, CLASSIFY_STEPS_MAX, PREVIEW_CHARS_MAX


class Unreadable(Exception):
    """A command cannot be classified. The message says why, in a few words."""


def unreadable(text: str, why: str) -> Part:
    return Part("unreadable", "unknown", text[:PREVIEW_CHARS_MAX], why)


class Budget:
    """The work that one call may cost. A step is a node, a word, a path's name or a file listed."""

    def __init__(self) -> None:
        self._left = CLASSIFY_STEPS_MAX
        # Processor time, so that a busy machine changes no class.
        self._deadline = time.thread_time() + CLASSIFY_CPU_MS_MAX / 1000

    def is_spent(self) -> bool:
        return self._left < 0 or time.thread_time() > self._deadline

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self.is_spent():
            raise Unreadable("it involves too much to check")
