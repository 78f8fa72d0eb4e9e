"""Moves a branch forward to a finished commit. Only this touches the user's checkout."""

import contextlib
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from nucleic.processes.children import Finished
from nucleic.processes.sandbox import records
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint
from nucleic.worktrees.history import branch_tip, is_ancestor
from nucleic.worktrees.merge.worktree_checks import changed_files
from nucleic.worktrees.refusals import Refusal, named
from nucleic.worktrees.sandboxed import inner_refs

# These are explicit, so that `branch.<name>.mergeOptions` and `merge.autoStash` cannot change them.
_FAST_FORWARD = ("--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", "--quiet")
# The shell holds the lock as its stdin. Git does not inherit the lock, because a daemon started by
# a hook would then keep it.
_HOLDING_THE_LOCK = '"$@" </dev/null; exit $?'


class TargetMoved(Exception):
    """The result was built on a commit that is no longer the branch's tip."""


class StillLanding(Exception):
    """Git was not seen to finish, so the next command must find out whether the work landed."""


def checkout_of(repo: Git, branch: str) -> str | None:
    listed = repo.run("worktree", "list", "--porcelain", "-z").split("\0\0")
    entries = [entry.split("\0") for entry in listed if entry]
    for folder in (entry[0].removeprefix("worktree ") for entry in entries):
        if (sandbox := records.find(folder)) is not None and sandbox.branch == branch:
            # The sandbox's own copy of the branch is the one that counts, so that has to move.
            if not inner_refs.tips(sandbox).is_on_branch:
                message = f"{branch} belongs to a sandboxed session, whose agent has left it."
                raise Refusal("target_busy", message, "have the agent switch back, and merge again")
            return folder
    holders = [
        e[0].removeprefix("worktree ") for e in entries if f"branch refs/heads/{branch}" in e
    ]
    if len(holders) > 1:
        raise Refusal(
            "target_busy",
            f"{branch} is checked out more than once: in {named(holders)}.",
            "switch all but one of them to another branch",
        )
    return holders[0] if holders else None


def check_can_land(repo: Git, main: str, branch: str, old: str, new: str) -> Git | None:
    """Checks that landing would overwrite nothing, and returns the branch's checkout, if any.

    `main` is the checkout that the session was started from.
    """
    common = Path(repo.run("rev-parse", "--path-format=absolute", "--git-common-dir"))
    _require_no_rebase(common, branch)
    folder = checkout_of(repo, branch)
    if folder is None:
        return None
    if Path(folder) == common:  # Git cannot tell where the checkout of a separate git folder is.
        folder = main
    if not os.path.isdir(folder):
        raise Refusal(
            "target_busy",
            f"{branch} is checked out in {folder}, which is missing.",
            f"put it back, or: git worktree remove {shlex.quote(folder)}",
        )
    checkout = repo.in_worktree(folder)
    # Git updates the files before the ref, so either of these locks would stop it half-way.
    for lock in (common / f"refs/heads/{branch}.lock", checkout.state_folder() / "HEAD.lock"):
        if lock.exists():
            raise Refusal(
                "target_busy",
                f"Another git command has locked {branch}.",
                f"try again; if none is running, delete {lock}",
            )
    if files := _in_the_way(checkout, old, new):
        raise Refusal(
            "files_in_the_way",
            f"It would overwrite what you have not committed in {folder}: {named(files)}.",
            "commit those files or move them away, and merge again",
            files,
        )
    return checkout


def land(repo: Git, main: str, branch: str, old: str, new: str, lock: int) -> None:
    """Fast-forwards `branch` from `old` to `new`.

    Git runs in a process that can outlive this one, and that holds `lock` until it ends.
    """
    ref = f"refs/heads/{branch}"
    checkout = check_can_land(repo, main, branch, old, new)
    if checkout is None:
        done = _run_detached(repo, lock, "update-ref", "-m", "nucleic merge", ref, new, old)
    elif checkout.run("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split() != [old, ref]:
        raise TargetMoved
    else:
        logged = checkout.having(GIT_REFLOG_ACTION="nucleic merge")
        done = _run_detached(logged, lock, "merge", *_FAST_FORWARD, new)
    if has_landed(repo, branch, new):
        return
    if done.code is None or done.code < 0:
        raise StillLanding
    if branch_tip(repo, branch) != old:
        raise TargetMoved
    raise Refusal(
        "landing_refused",
        f"Git refused to move {branch} forward in {(checkout or repo).cwd}.",
        "fix the problem in its output, and merge again",
        output=complaint(done),
    )


def has_landed(repo: Git, branch: str, commit: str) -> bool:
    return is_ancestor(repo, commit, f"refs/heads/{branch}")


def _require_no_rebase(common: Path, branch: str) -> None:
    """Refuses a branch that is being rebased.

    Such a checkout is detached, so git does not list the branch as checked out, and the rebase
    resets the branch when it ends.
    """
    for pattern in ("rebase-*/head-name", "worktrees/*/rebase-*/head-name"):
        for file in common.glob(pattern):
            with contextlib.suppress(FileNotFoundError):
                if os.fsdecode(file.read_bytes()).strip() == f"refs/heads/{branch}":
                    raise Refusal(
                        "target_busy",
                        f"{branch} is being rebased.",
                        "finish or abort that rebase, and merge again",
                    )


def _in_the_way(checkout: Git, old: str, new: str) -> list[str]:
    """Lists the uncommitted files that moving from `old` to `new` would overwrite.

    Git checks this too, but its message cannot be parsed, and it would bring back a file that the
    user deleted.
    """
    changes = changed_files(checkout, old, new)
    options = ("--porcelain", "-z", "--no-renames", "-uno", "--ignore-submodules=all")
    edited = {entry[3:] for entry in checkout.run("status", *options).split("\0")}
    deleted = {path.casefold() for path, change in changes.items() if change == "D"}

    def is_taken(path: str) -> bool:
        file = Path(checkout.cwd, path)
        gives_way = any(str(p).casefold() in deleted for p in (path, *Path(path).parents))
        return (file.is_symlink() or file.is_file()) and not gives_way

    return [p for p, change in changes.items() if p in edited or (change == "A" and is_taken(p))]


def _run_detached(git: Git, lock: int, *args: str) -> Finished:
    """Runs git in a process that is never killed, even after the time limit.

    Killing it would leave stray files and a lock in the user's checkout.
    """
    if git.sandbox is not None:  # The target is the branch of a sandboxed session.
        return git.attempt(*args, timeout_s=WORK_TIMEOUT_S)
    with tempfile.TemporaryFile() as output:  # A pipe would break when this process died.
        child = subprocess.Popen(
            ["/bin/sh", "-c", _HOLDING_THE_LOCK, "sh", git.program(), *args],
            stdin=lock,
            stdout=output,
            stderr=output,
            cwd=git.cwd,
            env=git.environment(),
            start_new_session=True,
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(WORK_TIMEOUT_S)
        output.seek(0)
        return Finished(child.returncode, output.read(), b"")
