"""The words for the watch on a session's pull request, the same in every view."""

from typing import TYPE_CHECKING

from nucleic.api import Session

if TYPE_CHECKING:  # `ls` imports this module, and the events would load pydantic.
    from nucleic.api.events import PullRequestWatched


def summary(session: Session) -> str:
    """It is empty for a watch that has ended and needs nobody."""
    if session.watch is None or (session.watch == "ended" and session.watch_fix is None):
        return ""
    return f"{session.watch} {session.watch_fixes}/{session.watch_fixes_max}"


def details(session: Session) -> str | None:
    if session.watch is None:
        return None
    head = f"{session.watch}, {session.watch_fixes} of {session.watch_fixes_max} fixes used"
    fix = session.watch_fix and f"fix: {session.watch_fix}"
    return "\n".join(filter(None, [head, session.watch_reason, fix]))


def entry(event: "PullRequestWatched") -> tuple[str, str]:
    """Returns the text and its style."""
    watch = event.watch
    if watch.need:
        return f"! {watch.reason}", "yellow"
    if watch.status == "ended":
        return f"· The watch has ended. {watch.reason}", "dim"
    if watch.status == "fixing":
        return f"· Fix {watch.fixes} of at most {watch.fixes_max} for its pull request.", "dim"
    return f"· Watching {watch.url}", "dim"
