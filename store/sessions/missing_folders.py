"""Tells whether a session's worktree or repository has gone from its place. It runs no git."""

import contextlib
import glob
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.info import Session


def missing_files(session: Session, admin_dir: str | None) -> NucleicError | None:
    """Returns an error if the worktree or the repository is missing.

    The error's code is also used as the session's health. `admin_dir` is None until the session has
    a worktree.
    """
    if admin_dir is None or session.status == "archived":
        return None
    has_worktree = os.path.exists(f"{session.worktree}/.git")
    if has_worktree and os.path.isdir(admin_dir):
        return None
    name, git_dir = session.name, admin_dir if session.in_place else str(Path(admin_dir).parents[1])
    if not has_worktree and not session.in_place and os.path.isdir(git_dir):
        return NucleicError(
            "worktree_missing",
            f"The worktree of {name} is missing: {session.worktree}.",
            Advice(
                "rebuild it from its branch and last checkpoint with: ", NextCommand("resume", name)
            ),
            Exit.REFUSED,
        )
    if (moved_to := next(_new_places(session, admin_dir), None)) is not None:
        cause, fix = f"has moved to {moved_to}", f"nucleic repair {shlex.quote(moved_to)}"
    else:
        is_replaced = os.path.isdir(git_dir)
        cause = "no longer knows its worktree" if is_replaced else "was moved or deleted"
        fix = Advice(
            "if it was moved, run this in its new folder: ",
            NextCommand("repair"),
            "; if it is gone for good: ",
            NextCommand("rm", "--force", name),
        )
    message = f"The repository of {name}, {session.repo}, {cause}."
    return NucleicError("repository_missing", message, fix, Exit.REFUSED)


def _new_places(session: Session, admin_dir: str) -> Iterator[str]:
    """Looks for a moved repository where `git worktree repair` points, and beside its old path."""
    link = Path(session.worktree or "", ".git")
    candidates: list[Path] = []
    with contextlib.suppress(OSError):
        candidates.append(
            link.parent / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()
        )
    name = glob.escape(os.path.basename(admin_dir))
    with contextlib.suppress(OSError):
        candidates += Path(session.repo or "").parent.glob(f"*/.git/worktrees/{name}")
    for candidate in candidates:
        with contextlib.suppress(OSError):
            named = candidate / os.fsdecode((candidate / "gitdir").read_bytes()).strip()
            if named.resolve() == link.resolve():
                git_dir = candidate.resolve().parents[1]
                yield str(git_dir.parent if git_dir.name == ".git" else git_dir)
