"""Decides a watch's next step from its state and its session. It does no I/O."""

import shlex
from dataclasses import dataclass
from typing import Literal

from nucleic.core import names
from nucleic.core.session.info import Session
from nucleic.core.transcript.values import WatchReport
from nucleic.core.workflows.watch.entries import WatchEnded
from nucleic.core.workflows.watch.fold import Watch

FIX_OPENING = "Your pull request needs more work."
FAILURES_BEFORE_TELLING = 3
SLOWDOWN_MAX = 10  # While steps fail, the time between them grows to this many times the usual.

Action = Literal[
    "tell",  # Record in the session how the watch stands.
    "alert",
    "poll",  # Ask GitHub, and plan a fix if something is new and the agent is at rest.
    "send",
    "read_outcome",
    "push",
]

_ENDINGS = {
    "merged": "The pull request was merged.",
    "closed": "The pull request was closed.",
    "removed": "The session was removed.",
    "stopped": "You stopped the watch.",
}


@dataclass(frozen=True)
class Circumstances:
    """Everything outside the watch's own entries that decides its next step."""

    session: Session | None
    told: WatchReport | None = None  # What the session was last told.
    is_paused: bool = False
    is_poll_due: bool = True
    is_backing_off: bool = False  # The last step failed, and it is too early for another.


def workflow_id(session: str) -> str:
    """A session has one watch for life, so a second `pr --watch` finds what the first handled."""
    return names.session_id(f"{session}/watch")


def next_step(watch: Watch, now: Circumstances) -> Action | WatchEnded | None:
    session, fix = now.session, watch.fix
    if session is None or session.status == "archived" or session.health == "damaged":
        return None if watch.ending else WatchEnded(cause="removed")
    if now.told != report(watch, session.name, is_paused=now.is_paused):
        return "tell"
    if watch.alert_due:
        return "alert"
    if watch.ending or now.is_paused or now.is_backing_off:
        return None
    if fix is not None and is_at_rest(session):
        return "send" if not fix.is_sent else "read_outcome" if fix.tree is None else "push"
    return "poll" if now.is_poll_due else None


def is_at_rest(session: Session) -> bool:
    """A prompt would clear a halt, so a session that failed or reached a budget gets none."""
    return session.status == "idle" and session.health == "ok"


def delay_s(poll_s: float, failures: int) -> float:
    return poll_s * min(1 << min(failures, SLOWDOWN_MAX), SLOWDOWN_MAX)


def report(watch: Watch, name: str, *, is_paused: bool) -> WatchReport:
    def saying(**fields: str | None) -> WatchReport:
        counts = {"fixes": watch.fixes, "fixes_max": watch.opened.fixes_max}
        return WatchReport.model_validate({"url": watch.opened.url} | counts | fields)

    name = shlex.quote(name)
    if watch.ending and watch.ending.cause == "cap":
        reason = "Its pull request needs more work, and its watch has used up its fixes."
        fix = f"look at it; to allow as many fixes again: nucleic resume {name}"
        return saying(status="ended", reason=reason, fix=fix, need="limited")
    if watch.ending:
        return saying(status="ended", reason=_ENDINGS[watch.ending.cause])
    if is_paused:
        reason = "Its watch is paused, as the service was stopped or the machine was restarted."
        fix = f"nucleic resume {name}"
        return saying(status="paused", reason=reason, fix=fix, need="interrupted")
    status = "fixing" if watch.fix else "watching"
    if problem := watch.trouble or watch.withheld:
        return saying(status=status, reason=problem.reason, fix=problem.fix, need="failed")
    return saying(status=status)
