"""Reviewing a session's work."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nucleic.api.declaring import operation
from nucleic.api.methods.base import Base, Folder

if TYPE_CHECKING:
    from nucleic.operations.review.results import Conflict, Diff, Rewind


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
    ) -> Diff:
        """All that has not landed, or one `turn`, or from its files to those of `other`.

        Without `binary`, the patch only names binary files.
        """
        from nucleic.operations.review import diffs

        first, second = self._folder(session), None if other is None else self._folder(other)
        return diffs.diff(self._caller, first, second, turn, patch=patch, binary=binary)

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
