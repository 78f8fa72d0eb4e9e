"""Giving up: on what cannot be read, and on what would take too long to."""

from nucleic.approvals.assessment import Part
from nucleic.core.limits import CLASSIFY_STEPS_MAX, PREVIEW_CHARS_MAX


class Unreadable(Exception):
    """Its message says why, in a few words."""


def unreadable(text: str, why: str) -> Part:
    return Part("unreadable", "unknown", text[:PREVIEW_CHARS_MAX], why)


class Budget:
    """The work that one call may cost. A step is a node, a word, a path's name or a file listed."""

    def __init__(self) -> None:
        self._left = CLASSIFY_STEPS_MAX

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise Unreadable("it involves too much to check")
