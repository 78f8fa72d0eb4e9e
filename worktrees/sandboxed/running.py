"""Runs one git command for a sandboxed worktree, inside the sandbox or in the real repository."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import replace

from nucleic.processes import children, launcher
from nucleic.processes.children import Finished
from nucleic.processes.sandbox.records import Record
from nucleic.worktrees.git import Git
from nucleic.worktrees.sandboxed.confinement import Extras, ListedHosts, confined

# These can run hooks, or fetch a submodule. Other commands start faster without a network.
_MAY_USE_NETWORK = frozenset({"commit", "hook", "rebase", "merge", "submodule", "fetch"})


def verb_of(args: Sequence[str]) -> str:
    return next(word for word in args if word != "-c" and "=" not in word)


def inside(
    git: Git, record: Record, args: Sequence[str], timeout_s: float, stdin: bytes = b""
) -> Finished:
    return children.collect(start_inside(git, record, args), timeout_s, stdin)


def start_inside(git: Git, record: Record, args: Sequence[str]) -> subprocess.Popen[bytes]:
    own = git.own_variables()
    # The sandbox writes new objects to its own store, and only reads a temporary one.
    borrowed = [own.pop("GIT_OBJECT_DIRECTORY")] if "GIT_OBJECT_DIRECTORY" in own else []
    if borrowed:
        own["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = borrowed[0]
    for number in range(int(own.get("GIT_CONFIG_COUNT", 0))):
        # A setting from the user's environment may hold a token, and this folder is outside.
        if own.get(f"GIT_CONFIG_KEY_{number}", "lfs.storage") == "lfs.storage":
            own |= {f"GIT_CONFIG_KEY_{number}": "nucleic.unused", f"GIT_CONFIG_VALUE_{number}": ""}
    index = own.get("GIT_INDEX_FILE")
    extras = Extras(
        read=[str(record.own_files), *borrowed, *git.readable],
        write=[os.path.dirname(index)] if index else [],
        env=own | {"GIT_CONFIG_GLOBAL": str(record.global_git_config)},
    )
    spec = launcher.ProcessSpec("git", [git.program(), *args], git.cwd, git.environment())
    gate_for = ListedHosts if verb_of(args) in _MAY_USE_NETWORK else None
    return launcher.start(confined(spec, record, extras, gate_for))


def in_users_checkout(git: Git, record: Record) -> Git:
    """Returns a Git whose hooks, attributes and drivers are the user's own files."""
    kept = {name: value for name, value in git.variables.items() if name not in _OF_A_WORKTREE}
    if os.path.exists(os.path.join(record.repo, ".git")):
        return replace(git, cwd=record.repo, variables=kept).in_worktree(record.repo)
    return replace(git, cwd=record.git_dir, variables=kept | {"GIT_DIR": record.git_dir})


def with_mirrored_head(git: Git, record: Record) -> Git:
    """Like `in_users_checkout`, but HEAD is the session's. It must not be used to change files."""
    assert record.admin_dir is not None
    mirrored = in_users_checkout(git, record).having(GIT_DIR=record.admin_dir)
    return mirrored.configured({"core.hooksPath": os.devnull, "core.fsmonitor": "false"})


_OF_A_WORKTREE = ("GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_DIR", "GIT_CEILING_DIRECTORIES")
