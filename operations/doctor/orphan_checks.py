"""The doctor's check that worktree folders and sessions agree."""

import shlex
from collections.abc import Iterator

from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.doctor.findings import Verdict, ok, warning
from nucleic.store.sessions.orphans import Orphan, find_orphans
from nucleic.worktrees.git import Git


def worktrees(caller: Caller) -> Iterator[Verdict]:
    verdicts = [_verdict(caller, orphan) for orphan in find_orphans(caller.home)]
    yield from verdicts or [ok("Each worktree has its session, and each session its worktree.")]


def _verdict(caller: Caller, orphan: Orphan) -> Verdict:
    if orphan.kind == "half_removed":
        return warning(orphan.message, f"nucleic rm {orphan.session}")
    if orphan.kind == "missing":
        name = orphan.name
        fix = f"rebuild it with: nucleic resume {name}; or remove it: nucleic rm --force {name}"
        return warning(orphan.message, fix)
    git, path = Git.at_root(orphan.path, caller.env), shlex.quote(orphan.path)
    try:
        options = ("--porcelain", "-z", "--ignored", "--untracked-files=normal")
        is_dirty = bool(git.run("status", *options, "--ignore-submodules=none"))
        branch = git.query("symbolic-ref", "--quiet", "--short", "HEAD")
    except NucleicError:
        return warning(
            f"{orphan.message} Git cannot read it.", f"save what you need, and delete {path}"
        )
    files = "has uncommitted or ignored files" if is_dirty else "is clean"
    commits = f"its commits are on {branch}" if branch else "its HEAD is on no branch"
    first = "" if branch and not is_dirty else "save what you need, then: "
    fix = f"{first}git -C {path} worktree remove --force --force {path}"
    return warning(f"{orphan.message} It {files}, and {commits}.", fix)
