"""Diffs two trees. It uses only git's plumbing, so the user's settings cannot alter the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nucleic.worktrees.git import WORK_TIMEOUT_S, Git
from nucleic.worktrees.history import PLAIN_DIFF
from nucleic.worktrees.setup.filters import uses_git_crypt

FOLDER, SUBMODULE, ABSENT = "040000", "160000", "000000"
_STATUSES = {"A": "added", "D": "deleted", "R": "renamed"}


@dataclass(frozen=True)
class Entry:
    path: str
    old_mode: str
    new_mode: str
    new_object: str


@dataclass(frozen=True)
class Change:
    path: str
    old_path: str | None
    status: str
    lines_added: int | None
    lines_removed: int | None


def changes(git: Git, old: str, new: str, paths: Sequence[str] = ()) -> list[Change]:
    """Lists the changed files, detecting renames. A binary file has no line counts.

    With `paths`, which are git's pathspecs, it lists only the files that those match.
    """
    listed = _diff(git, old, new, "-z", "--raw", "--numstat", *PLAIN_DIFF, paths=paths)
    fields = listed.split("\0")[-2::-1]
    named = []
    while fields and fields[-1].startswith(":"):
        letter = fields.pop().split()[-1][0]
        old_path = fields.pop() if letter == "R" else None
        named.append((fields.pop(), old_path, _STATUSES.get(letter, "modified")))
    found = []
    for path, old_path, status in named:
        added, removed = (None if n == "-" else int(n) for n in fields.pop().split("\t")[:2])
        if old_path is not None:
            del fields[-2:]
        found.append(Change(path, old_path, status, added, removed))
    return found


def patch(git: Git, old: str, new: str, paths: Sequence[str] = (), *, binary: bool = True) -> str:
    """Returns the diff as a patch. `os.fsencode` turns it back into git's exact bytes."""
    settings = {"core.quotePath": "false", "diff.suppressBlankEmpty": "false"}
    exact = git.configured(settings).having(GIT_DIFF_OPTS="")
    options = ["--binary"] if binary else []
    if not binary and uses_git_crypt(Path(git.run("rev-parse", "--absolute-git-dir"))):
        options = ["--textconv"]  # Show the decrypted text, because nobody can review ciphertext.
    text = _diff(exact, old, new, "--patch", *PLAIN_DIFF, *options, paths=paths)
    return text and text + "\n"


def entries(git: Git, old: str, new: str, *options: str) -> list[Entry]:
    """Lists each path that differs. A rename counts as a removal and an addition."""
    fields = _diff(git, old, new, "-z", "--raw", "--no-renames", *options).split("\0")[:-1]
    heads = (head[1:].split() for head in fields[::2])
    return [Entry(path, h[0], h[1], h[3]) for h, path in zip(heads, fields[1::2], strict=True)]


def touched(git: Git, old: str, new: str) -> list[str]:
    """Lists the files that differ, and the deleted folders, which git may treat as renamed."""
    return [entry.path for entry in entries(git, old, new, "-t") if entry.new_mode != FOLDER]


def matching(git: Git, old: str, new: str, pathspec: str) -> list[str]:
    """Lists the paths that differ and that the pathspec matches."""
    listed = _diff(git, old, new, "-z", "--name-only", "--no-renames", paths=[pathspec])
    return listed.split("\0")[:-1]


def _diff(git: Git, old: str, new: str, *options: str, paths: Sequence[str] = ()) -> str:
    always = ("diff-tree", "-r", "--ignore-submodules=none")
    return git.run(*always, *options, old, new, "--", *paths, timeout_s=WORK_TIMEOUT_S)
