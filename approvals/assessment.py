"""The classifier's result for a tool call: a list of parts, which modes and rules then judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from nucleic.core.risk import Risk, highest


class Backups(Protocol):
    """What git knows of a worktree's files. All paths are absolute."""

    @property
    def source(self) -> str:
        """What holds the files, in words such as "the last checkpoint"."""

    def is_cache(self, path: str) -> bool:
        """Whether the path is a cache that a build would make again."""

    def unsaved(self, paths: Sequence[str]) -> list[str]:
        """Returns the files and caches among `paths` whose content could not be brought back."""

    def listed(self) -> list[str] | None:
        """All files that are not ignored, or None if that cannot be found out."""


@dataclass(frozen=True)
class PathContext:
    """Where a call would run. All paths are absolute."""

    worktree: str
    cwd: str  # Used when the call does not name its own.
    user_home: str
    git_dir: str | None = None  # The folder that all of the repository's worktrees share.
    branch: str | None = None  # The session's own.
    protected: tuple[str, ...] = ()  # Nucleic's home, config and runtime folder.
    backups: Backups | None = None  # If None, every deletion counts as destructive.
    temporary: tuple[str, ...] = ()  # The folders in which scratch files may be kept.
    tmpdir: str | None = None  # The session's TMPDIR.
    started_at: float = 0.0  # A temporary file that is older than this is not the session's.


@dataclass(frozen=True)
class Part:
    """One thing that a call does: a simple command, a redirection, a file, a URL or a tool."""

    kind: Literal["command", "read", "edit", "fetch", "tool", "unreadable"]
    risk: Risk
    text: str  # For display.
    why: str  # A few words on what gave it that risk.
    # A command's words after quote removal. One that is not literal keeps its source text.
    words: tuple[str, ...] = ()
    # Other spellings, which only deny rules match: `/bin/rm x` as `rm x`, `git -C d push` as
    # `git push`.
    aliases: tuple[tuple[str, ...], ...] = ()
    # How many leading words say what the command does (`npm run build`: 3). None means all of them.
    stem: int | None = None
    reads: tuple[str, ...] = ()  # Absolute, with links resolved.
    writes: tuple[str, ...] = ()
    deletes: tuple[str, ...] = ()  # Files and folders whose content it discards.
    moves: tuple[str, ...] = ()  # Files and folders that it renames or links to.
    host: str | None = None
    elsewhere: bool = False  # It may run in a folder that is not the worktree's own.
    climbing: tuple[str, ...] = ()  # The words that hold `..` once expanded.
    # The remaining fields are used only by deny and ask rules.
    hosts: tuple[str, ...] = ()  # The hosts in a command's URLs.
    links: tuple[tuple[str, str], ...] = ()  # A path as it was given, and where it leads.
    read_trees: tuple[str, ...] = ()  # Folders in which it may read anything.
    write_trees: tuple[str, ...] = ()  # Folders in which it may change anything.


@dataclass(frozen=True)
class Assessment:
    # Which classifier handled the call, for the ledger.
    classifier: Literal["shell", "paths", "url", "internal", "opaque", "person"]
    parts: tuple[Part, ...]  # Never empty.

    @property
    def risk(self) -> Risk:
        return highest(*(part.risk for part in self.parts))
