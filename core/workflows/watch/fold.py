"""Computes a watch's state from its log. Every prefix of a log gives a state to go on from."""

from dataclasses import dataclass, replace
from typing import Literal

from nucleic.core.workflows.watch import entries as e


@dataclass(frozen=True)
class Fix:
    """One prompt to the agent, from when it is planned until its result is pushed."""

    planned: e.FixPlanned
    is_sent: bool = False
    tree: str | None = None  # The files that the agent left, once it has finished.
    failed_pushes: int = 0


@dataclass(frozen=True)
class Watch:
    opened: e.WatchOpened
    handled: frozenset[str] = frozenset()  # This outlasts an ending, so nothing is sent twice.
    fixes: int = 0  # Those that count towards the cap.
    fixes_ever: int = 0
    fix: Fix | None = None
    withheld: e.FixClosed | None = None
    trouble: e.Troubled | None = None
    ending: e.WatchEnded | None = None
    alert_due: Literal["failed", "limited"] | None = None


def apply(w: Watch | None, entry: e.WatchEntry) -> Watch | None:
    if isinstance(entry, e.WatchOpened):
        return Watch(entry) if w is None else _opened_again(w, entry)
    if w is None:
        return None
    match entry:
        case e.WatchEnded() if w.ending is None or entry.cause == "stopped":
            return replace(w, ending=entry, alert_due="limited" if entry.cause == "cap" else None)
        case e.Ignored():
            return replace(w, handled=w.handled.union(entry.keys))
        case e.FixPlanned() if w.fix is None:
            w = replace(w, fixes=w.fixes + 1, fixes_ever=w.fixes_ever + 1)
            return replace(w, fix=Fix(entry), handled=w.handled.union(entry.keys))
        case e.FixSent() if w.fix:
            return replace(w, fix=replace(w.fix, is_sent=True))
        case e.FixFinished() if w.fix:
            return replace(w, fix=replace(w.fix, tree=entry.tree))
        case e.PushFailed() if w.fix:
            return replace(w, fix=replace(w.fix, failed_pushes=w.fix.failed_pushes + 1))
        case e.FixClosed() if w.fix and entry.reason and w.ending is None:
            return replace(w, fix=None, withheld=entry, alert_due="failed")
        case e.FixClosed():
            return replace(w, fix=None, withheld=None)
        case e.PushedByUser():
            return replace(w, withheld=None)
        case e.Troubled():
            return replace(w, trouble=entry if entry.reason else None)
        case e.Alerted():
            return replace(w, alert_due=None)
        case _:
            return w


def _opened_again(w: Watch, entry: e.WatchOpened) -> Watch:
    if w.ending is None and w.opened.url == entry.url:
        return replace(w, opened=entry, withheld=None)
    # `pr` has just pushed whatever the agent did, so only a fix that it never got is still open.
    fix = w.fix if w.fix and not w.fix.is_sent and w.opened.url == entry.url else None
    return Watch(entry, w.handled, int(fix is not None), w.fixes_ever, fix)
