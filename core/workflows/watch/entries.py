"""The entries that only a watch's log has. It also uses `Started`, `Paused` and `Resumed`."""

from typing import Annotated, Literal

from pydantic import Field

from nucleic.core.workflows.entries import Entry


class WatchEntry(Entry):
    pass


class WatchOpened(WatchEntry):
    """The user ran `pr --watch`. A watch that had ended begins to count its fixes again."""

    kind: Literal["watch_opened"] = "watch_opened"
    session: str
    url: str
    remote: str
    branch: str
    fixes_max: int


class WatchEnded(WatchEntry):
    kind: Literal["watch_ended"] = "watch_ended"
    cause: Literal["merged", "closed", "removed", "stopped", "cap"]


class Ignored(WatchEntry):
    """These comments are not from people with write access, so GitHub is not asked again."""

    kind: Literal["ignored"] = "ignored"
    keys: tuple[str, ...]


class FixPlanned(WatchEntry):
    kind: Literal["fix_planned"] = "fix_planned"
    command_id: str
    keys: tuple[str, ...]  # The failures and comments that the prompt holds.
    prompt: str
    seq: int  # The session's latest event at that time.
    has_other_work: bool  # The worktree already held work that nobody had pushed.


class FixSent(WatchEntry):
    kind: Literal["fix_sent"] = "fix_sent"


class FixFinished(WatchEntry):
    """The agent has done what was asked, and only these very files may be pushed."""

    kind: Literal["fix_finished"] = "fix_finished"
    tree: str


class PushFailed(WatchEntry):
    kind: Literal["push_failed"] = "push_failed"


class FixClosed(WatchEntry):
    """The fix was pushed or needed no push. With a `reason`, pushing it is left to the user."""

    kind: Literal["fix_closed"] = "fix_closed"
    reason: str | None = None
    fix: str | None = None


class PushedByUser(WatchEntry):
    kind: Literal["pushed_by_user"] = "pushed_by_user"


class Troubled(WatchEntry):
    """Steps keep failing for this reason. With none, they work again."""

    kind: Literal["troubled"] = "troubled"
    reason: str | None = None
    fix: str | None = None


class Alerted(WatchEntry):
    kind: Literal["alerted"] = "alerted"


AnyWatchEntry = Annotated[
    WatchOpened
    | WatchEnded
    | Ignored
    | FixPlanned
    | FixSent
    | FixFinished
    | PushFailed
    | FixClosed
    | PushedByUser
    | Troubled
    | Alerted,
    Field(discriminator="kind"),
]
