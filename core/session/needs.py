"""Works out what a session needs from a person, so that every front end says the same.

The transcript shows most needs. The rest come from what is known beside it: the session's health,
its conflict marks, what the user has seen, and whether its files have changed since their check.
Each function takes in one such fact, and the most urgent need is the one that stays.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, get_args

from nucleic.core.session.info import Need, Session, changed
from nucleic.core.text.display import one_line, revealed

if TYPE_CHECKING:  # This loads pydantic, which `ls` must not wait for.
    from nucleic.core.session.state import State

_MOST_URGENT_FIRST: tuple[Need, ...] = get_args(Need)
# While one of these stands, a merge would be refused.
BLOCKS_LANDING: frozenset[Need] = frozenset({"conflict", "merge_refused", "check_failed"})
_REFUSALS: dict[str, Need] = {
    "conflict": "conflict",
    "unresolved": "conflict",
    "check_failed": "check_failed",
}


def from_transcript(session: Session, s: State) -> Session:
    """Adds the need that the transcript shows. A finish is unseen until `after_looking` is told."""
    if session.status == "waiting":
        oldest, more = s.waiting[0], len(s.waiting) - 1
        summary = revealed(oldest.summary).replace("\n", "\\n") or f"a {oldest.kind} request"
        summary = f"wants to connect to {summary}" if oldest.kind == "network" else summary
        text = f"(1 of {more + 1}) {summary}" if more else summary
        return _needing(session, "approval", text, oldest.since)
    if s.halt is not None and s.halt.status == session.status and not session.resumes_on_reset:
        return _needing(session, s.halt.status, s.halt.reason or s.halt.status, s.halt.since)
    if session.status != "idle":
        return session
    if s.watch is not None and s.watch.need is not None:
        session = _needing(session, s.watch.need, s.watch.reason or s.watch.need, None)
    if (refused := s.refused_merge) is not None:
        need = _REFUSALS.get(refused.code, "merge_refused")
        session = _needing(session, need, refused.message, refused.time)
    if session.verdict == "failed":
        session = _needing(session, "check_failed", "Its check failed.", session.checked_at)
    return _with_review(session)


def with_fault(session: Session) -> Session:
    """Adds the need of a session whose health is not "ok". Its `reason` says what is wrong."""
    return _needing(session, "repair", session.reason or session.health, None)


def with_target_conflict(session: Session, since: str) -> Session:
    if session.status != "idle":  # A running turn may yet resolve it.
        return session
    return _needing(session, "conflict", f"It conflicts with {session.target}.", since)


def with_unserved_watch(session: Session) -> Session:
    """Takes in that the service is not running, so nothing looks at the session's pull request."""
    reason = "Its watch is paused, as the service is not running."
    fix = f"nucleic resume {session.name}"
    session = changed(session, watch="paused", watch_reason=reason, watch_fix=fix)
    return _needing(session, "interrupted", reason, None) if session.status == "idle" else session


def after_looking(session: Session, seen_seq: int) -> Session:
    """Takes in that the user has seen the session as it was at event `seen_seq`."""
    # The end of a turn whose worker died is shown before its event is stored.
    if not session.unseen or seen_seq < min(session.finished_seq or 0, session.seq or 0):
        return session
    return _without(changed(session, unseen=False), "review")


def without_verdict(session: Session) -> Session:
    """Takes in that the files have changed outside a turn, so that their verdicts are void."""
    session = changed(session, verdict=None, checked_at=None)
    session = changed(session, review=None, review_summary=None, reviewed_at=None)
    if session.merge_refusal == "check_failed":
        session = changed(session, merge_refusal=None, merge_message=None)
    return _with_review(_without(session, "check_failed"))


def _with_review(session: Session) -> Session:
    if not session.unseen or session.status != "idle":
        return session
    return _needing(session, "review", session.last_message or "It finished.", session.finished_at)


def _needing(session: Session, need: Need, text: str, since: str | None) -> Session:
    rank = _MOST_URGENT_FIRST.index
    if session.needs is not None and rank(session.needs) <= rank(need):
        return session
    return changed(session, needs=need, needs_text=one_line(text), needs_since=since)


def _without(session: Session, need: Need) -> Session:
    if session.needs != need:
        return session
    return changed(session, needs=None, needs_text=None, needs_since=None)
