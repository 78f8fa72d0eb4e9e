"""Refuses work that is not in a state to be committed and carried elsewhere."""

import os
import shlex
from pathlib import Path

from nucleic.worktrees.git import Git
from nucleic.worktrees.refusals import Refusal, named
from nucleic.worktrees.removal import ignored_files
from nucleic.worktrees.review.unresolved import unresolved_files
from nucleic.worktrees.snapshots.capture import Work

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}
_GITLINK = "160000"


def require_no_operation(git: Git) -> None:
    """Refuses while a rebase or the like is under way. A merge is fine: a commit concludes it."""
    folder = git.state_folder()
    for trace, operation in _OPERATIONS.items():
        if (folder / trace).exists():
            way_out = "reset" if operation == "bisect" else "--abort"
            raise Refusal(
                "operation_in_progress",
                f"A git {operation} is under way in its worktree.",
                f"finish it, or end it with: git -C {shlex.quote(git.cwd)} {operation} {way_out}",
            )


def require_resolved(git: Git, work: Work, start: str) -> None:
    if files := unresolved_files(git, work, start):
        raise Refusal(
            "unresolved",
            f"Its worktree has unresolved conflicts in {named(files)}.",
            f"in {git.cwd}, remove the conflict markers; if a file has none, use git add or git rm",
            files,
        )


def require_submodules_shared(git: Git, repo: str, old: str, new: str) -> None:
    """Refuses submodule work that exists only in the worktree, and would be deleted with it."""
    _require_submodules_declared(git, old, new)
    files = _dirty_submodules(git) + [
        path
        for path, commit in changed_submodules(git, old, new).items()
        if not _is_shared(git, repo, path, commit)
    ]
    if files := sorted(set(files)):
        raise Refusal(
            "submodule_work",
            f"The work in the submodule {named(files)} exists only in its worktree.",
            f"commit it in {os.path.join(git.cwd, files[0])}, "
            "then push it or fetch it into your own copy",
            files,
        )


def require_ignored_left_out(
    git: Git, manifest: Path, start: str, work: Work, *, with_commits: bool
) -> None:
    """Refuses work that adds files which git ignored at set-up.

    Such files are often secrets, and one edit of .gitignore is enough to make them part of the
    work.
    """
    if not (private := ignored_files.remembered(manifest)):
        return
    added = {path for path, how in changed_files(git, start, work.tree).items() if how == "A"}
    if with_commits:
        listing = ("log", "-z", "--format=", "--name-only", "--no-renames", "--no-show-signature")
        added |= set(git.run(*listing, "--diff-filter=A", work.head, f"^{start}", "--").split("\0"))
    if files := sorted(added & private.keys()):
        raise Refusal(
            "ignored_files_added",
            f"It adds {named(files)}, which git ignored when its worktree was set up.",
            f"in {git.cwd}, put them back in .gitignore; if they are staged or committed, use "
            "git rm --cached, and amend the commit that added them",
            files,
        )


def _require_submodules_declared(git: Git, old: str, new: str) -> None:
    """Refuses a nested repository that .gitmodules lacks, as it would land as an empty folder."""
    if not (links := changed_submodules(git, old, new)):
        return
    entries = git.query("config", "-z", "--blob", f"{new}:.gitmodules", "--get-regexp", r"\.path$")
    declared = {entry.partition("\n")[2] for entry in (entries or "").split("\0")}
    changes = changed_files(git, old, new)
    if files := sorted(path for path in links if path not in declared and changes.get(path) != "M"):
        raise Refusal(
            "nested_repository",
            f"It holds a repository that is not a submodule, and whose files git would leave out: "
            f"{named(files)}.",
            f"in {git.cwd}, use git submodule add URL {shlex.quote(files[0])}; or ignore that "
            "folder or move its .git away, after git rm --cached if it is staged or committed",
            files,
        )


def changed_files(git: Git, old: str, new: str) -> dict[str, str]:
    """Maps each changed path to git's status letter. A rename is a deletion and an addition."""
    fields = git.run("diff-tree", "-r", "-z", "--name-status", old, new).split("\0")[:-1]
    return dict(zip(fields[1::2], fields[::2], strict=True))


def changed_submodules(git: Git, old: str, new: str) -> dict[str, str]:
    fields = git.run("diff-tree", "-r", "-z", "--ignore-submodules=none", old, new).split("\0")[:-1]
    changes = zip(map(str.split, fields[::2]), fields[1::2], strict=True)
    return {path: change[3] for change, path in changes if change[1] == _GITLINK}


def _dirty_submodules(git: Git) -> list[str]:
    if not os.path.exists(os.path.join(git.cwd, ".gitmodules")):
        return []
    listed = git.run("status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=none")
    rows = (entry.split(" ", 8) for entry in listed.split("\0") if entry.startswith("1 "))
    return [row[8] for row in rows if row[2][0] == "S" and row[2][2:] != ".."]


def _is_shared(git: Git, repo: str, path: str, commit: str) -> bool:
    theirs, ours = (Git.at_root(os.path.join(root, path), git.env) for root in (repo, git.cwd))
    if Path(theirs.cwd, ".git").exists() and theirs.query("cat-file", "-e", commit) is not None:
        return True
    if not Path(ours.cwd, ".git").exists():
        return True  # The submodule is not checked out here, so the commit was not made here.
    return bool(ours.query("for-each-ref", "--count=1", "--contains", commit, "refs/remotes"))
