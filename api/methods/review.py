"""Reviewing a session's work."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from nucleic.api.declaring import operation
from nucleic.api.methods.base import Base, Folder

if TYPE_CHECKING:
    from nucleic.operations.review.results import (
        CheckResult,
        Comment,
        Conflict,
        Diff,
        Rewind,
        UpdateResult,
    )


class ReviewMethods(Base):
    @operation("view", "reads")
    def diff(
        self,
        session: str,
        other: str | None = None,
        *,
        turn: int | None = None,
        patch: bool = True,
        binary: bool = True,
        unseen: bool = False,
        paths: Sequence[str] = (),
    ) -> Diff:
        """All that has not landed, or one `turn`, or from its files to those of `other`.

        Without `binary`, the patch only names binary files. `unseen` leaves out what was last
        marked as seen. `paths` are files, folders or globs, from the top of the worktree, and one
        that matches no change gives a notice. This call marks nothing as seen.
        """
        from nucleic.operations.review import diffs

        first, second = self._folder(session), None if other is None else self._folder(other)
        options = diffs.DiffOptions(turn, patch, binary, unseen, paths)
        return diffs.diff(self._caller, first, second, options)

    @operation("view", "by_receipt")
    def mark_seen(
        self, session: str, *, seq: int | None = None, snapshot: str | None = None
    ) -> None:
        """Records that the user has looked at the session. From inside an agent it does nothing.

        `seq` is that of the `Session` or `Diff` that was shown, so that a later finish stays
        unseen; the default is now. With a diff's `snapshot`, the files count as seen too.
        """
        from nucleic.operations.review import seen

        seen.mark_seen(self._caller, self._folder(session), seq, snapshot)

    @operation("control", "by_receipt")
    def check(self, session: str) -> CheckResult:
        """Runs the repository's check on the merged result, and remembers the verdict.

        Nothing lands. A failed check is a result, and so is a conflict that keeps it from running.
        """
        from nucleic.operations.merge import checks

        return checks.check(self._caller, self._folder(session))

    @operation("control", "by_receipt")
    def update(
        self, *sessions: str, strategy: Literal["merge", "rebase"] = "merge", fix: bool = False
    ) -> list[UpdateResult]:
        """Brings the target's new commits into each session. A refusal is a result too.

        A conflict changes nothing, unless `fix` hands it to the agent.
        """
        from nucleic.operations.merge import updates

        folders = [self._folder(session) for session in sessions]
        return updates.update(self._caller, folders, strategy, fix=fix)

    @operation("view", "reads")
    def comments(self, session: str) -> list[Comment]:
        """The comments that have not been sent yet, oldest first."""
        from nucleic.operations.review import comments

        return comments.unsent(self._folder(session))

    @operation("control", "by_receipt")
    def add_comment(
        self,
        session: str,
        path: str,
        line: int,
        text: str,
        *,
        end_line: int | None = None,
        removed: bool = False,
        quote: Sequence[str] | None = None,
    ) -> Comment:
        """Keeps a comment on a file's lines, which count from 1, until `send_comments`.

        With `removed`, they are lines of the file from before the session's work. `quote` is the
        lines as they were shown, without a diff's + or -. By default they are read from the file.
        """
        from nucleic.operations.review import comments, quotes

        lines = quotes.Lines(path, line, line if end_line is None else end_line, removed)
        return comments.add(self._caller, self._folder(session), lines, text, quote)

    @operation("control", "by_receipt")
    def drop_comment(self, session: str, comment: int) -> Comment:
        """Deletes the unsent comment with that id, and returns it."""
        from nucleic.operations.review import comments

        return comments.drop(self._folder(session), comment)

    @operation("control", "by_receipt")
    def send_comments(self, session: str) -> list[Comment]:
        """Sends the comments as one follow-up that quotes their lines, and returns them.

        Each is sent once, however often this is called. With none to send, the list is empty.
        """
        from nucleic.operations.review import comments

        return comments.send(self._caller, self._folder(session))

    @operation("view", "reads", remote="own")
    def pager(self, session: str) -> str | None:
        """The shell command that `git diff` would page through in the session's repository."""
        from nucleic.operations.review import diffs

        return diffs.pager(self._caller, self._folder(session))

    @operation("control", "by_receipt")
    def rewind(self, session: str, turn: int) -> Rewind:
        """Puts the files back as they were after that turn. Turn 0 is the start."""
        from nucleic.operations.review import rewinds

        return rewinds.rewind(self._caller, self._folder(session), turn)

    @operation("control", "by_receipt")
    def undo_rewind(self, session: str) -> Rewind:
        from nucleic.operations.review import rewinds

        return rewinds.rewind(self._caller, self._folder(session), None)

    @operation("view", "reads")
    def conflicts(self, *, repo: Folder = None) -> list[Conflict]:
        """By trial merges of live sessions' files. One that cannot be read gives a notice."""
        from nucleic.operations.review import conflicts

        return conflicts.conflicts(self._caller, repo)
