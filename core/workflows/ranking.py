"""Orders attempts at one task: by their check, then by their review, and then by their size."""

from dataclasses import dataclass
from typing import NamedTuple

from nucleic.core.workflows.state import Attempt

_CHECKS = {"passed": 0, None: 1, "failed": 2}
_REVIEWS = {"approved": 0, None: 1, "rejected": 2}


class Rank(NamedTuple):
    """The lowest is the best. Doing nothing is the smallest change, but it never wins."""

    is_empty: bool
    check: int
    review: int
    lines: int


@dataclass(frozen=True)
class Candidate:
    name: str
    verdict: str | None
    review: str | None
    lines: int
    has_changes: bool

    @property
    def rank(self) -> Rank:
        return Rank(not self.has_changes, _CHECKS[self.verdict], _REVIEWS[self.review], self.lines)


def rank_of_attempt(attempt: Attempt) -> Rank:
    """Ranks an attempt that has passed its check and its review."""
    work = attempt.work
    lines = work.lines_added + work.lines_removed if work else 0
    return Candidate("", "passed", "approved", lines, bool(work and work.files_changed)).rank


def why_ranked(candidate: Candidate, ahead: Candidate | None, behind: Candidate | None) -> str:
    """Says what put a candidate behind the one ahead of it, or the best ahead of the next."""
    if ahead is not None:
        return _why_behind(candidate, ahead)
    if not candidate.has_changes:
        return "It changed nothing."
    facts = {"passed": ["passed its check"], "failed": ["failed its check"]}
    said = facts.get(candidate.verdict or "", ["has no verdict from a check"])
    said += [f"was {candidate.review} by its reviewer"] * (candidate.review is not None)
    is_tied = behind is not None and behind.rank[:3] == candidate.rank[:3]
    said += ["is the smallest such change"] * is_tied
    *first, last = said
    return f"It {', '.join(first)}{' and ' if first else ''}{last}."


def _why_behind(own: Candidate, ahead: Candidate) -> str:
    if not own.has_changes:
        return "It changed nothing."
    if own.rank.check > ahead.rank.check or own.verdict == "failed":
        return "It failed its check." if own.verdict else "It has no verdict from a check."
    if own.rank.review > ahead.rank.review or own.review == "rejected":
        return "Its reviewer rejected it." if own.review else "It has no verdict from a reviewer."
    if own.lines > ahead.lines:
        return f"It changes {own.lines:,} lines, and {ahead.name} only {ahead.lines:,}."
    return f"It is as good as {ahead.name}, and of the same size."
