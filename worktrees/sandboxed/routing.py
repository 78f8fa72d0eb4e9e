"""Decides where a git command for a sandboxed worktree runs.

A command that can read the worktree's files can also run what the agent wrote, through a hook, a
filter or a nested repository, so it runs in the sandbox. That is the default. The commands listed
here read only history. They run in the real repository, on objects that git has checked, so the
agent cannot make a diff show anything but what would land.
"""

from collections.abc import Sequence

from nucleic.processes.children import Finished
from nucleic.processes.sandbox.records import Record
from nucleic.worktrees.git import Git
from nucleic.worktrees.sandboxed import receiving, running

_READS_HISTORY = frozenset(
    {
        *("cat-file", "commit-tree", "diff-tree", "for-each-ref", "grep", "log", "ls-tree"),
        *("merge-base", "pack-objects", "rev-list", "rev-parse", "show-ref", "symbolic-ref"),
        "unpack-objects",
    }
)
# These can run the user's hooks or drivers, which expect the index that goes with their files.
_NEEDS_USERS_CHECKOUT = frozenset(
    {"config", "fetch", "ls-remote", "merge-tree", "push", "remote", "update-ref", "var"}
)
# With one of these words, a listed command is about the worktree or the sandbox's own git folder.
_ABOUT_THE_WORKTREE = {
    "rev-parse": ("--show-toplevel", "--show-prefix", "hooks"),
    "config": ("-f", "--file"),
    "log": ("-g",),
    "update-ref": ("HEAD",),
}


def attempt(
    git: Git, record: Record, args: Sequence[str], timeout_s: float, stdin: bytes
) -> Finished:
    verb = running.verb_of(args)
    if record.admin_dir is None or _is_in_nested_repository(git, record):
        return running.inside(git, record, args, timeout_s, stdin)
    if not _is_about_worktree(verb, args):
        receiving.mirror_refs(git, record)
        choose = running.with_mirrored_head if verb in _READS_HISTORY else running.in_users_checkout
        return choose(git, record).attempt(*args, timeout_s=timeout_s, stdin=stdin)
    finished = running.inside(git, record, args, timeout_s, stdin)
    if verb == "write-tree" and finished.code == 0:
        receiving.take_objects(git, record, finished.stdout.decode(errors="replace").split()[:1])
    receiving.mirror_refs(git, record)
    return finished


def _is_about_worktree(verb: str, args: Sequence[str]) -> bool:
    if verb not in _READS_HISTORY | _NEEDS_USERS_CHECKOUT:
        return True
    # An entry of the index is written as `:0:PATH`.
    names_staged_file = verb == "rev-parse" and any(word.startswith(":") for word in args)
    return names_staged_file or any(word in args for word in _ABOUT_THE_WORKTREE.get(verb, ()))


def _is_in_nested_repository(git: Git, record: Record) -> bool:
    """A Git that is tied to a folder other than the worktree's root is for another repository."""
    is_tied = "GIT_CEILING_DIRECTORIES" in git.variables or "GIT_DIR" in git.variables
    return is_tied and git.cwd != record.worktree
