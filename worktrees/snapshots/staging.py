"""Stages a worktree's changes in a private index, and names the files that stay out of it."""

import contextlib
import os
import re
import stat
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.text.display import one_line
from nucleic.processes.children import Finished
from nucleic.worktrees import objects
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint, nul_list
from nucleic.worktrees.setup import filters
from nucleic.worktrees.snapshots import size_limits
from nucleic.worktrees.snapshots.size_limits import LeftOut

_UPDATE = ("-c", "core.safecrlf=false", "update-index", "--add", "--remove", "--replace")
_COMPARE = ("diff-files", "-z", "--raw", "--no-renames", "--ignore-submodules=dirty")
_LIST = ("ls-files", "-v", "-z", "--cached", "--others", "--exclude-standard")
_UPDATES_MAX = 64  # At most this many git processes are run to find the paths that git refuses.
_DELETED_ARGUMENTS_MAX = 100  # So many paths fit on any command line.
_NEW_OR_ASSUMED = re.compile(rb"\0([?a-z] [^\0]+)")
_UNREADABLE_FOLDER = re.compile(r"could not open directory '(.*)/': (.*)")


def stage_all(private: Git, *, for_checkpoint: bool) -> list[LeftOut]:
    """Stages all that is not ignored, within the size limits, and returns what it left out.

    A large file that is tracked, or that belongs to Git LFS, is part of the work. It stays out
    of checkpoints alone, because each of those would store another copy of it.
    """
    # One command looks at every file and the other reads every folder, so they run side by side.
    with private.in_background(*_COMPARE, timeout_s=WORK_TIMEOUT_S) as wait:
        new, assumed, left_out = _listed(private)
        compared = wait()
    if assumed:  # Git was told not to look at these files, so it has missed any edit to one.
        unmark = ("update-index", "--no-assume-unchanged", "-z", "--stdin")
        private.run(*unmark, stdin=nul_list(assumed))
        compared = private.attempt(*_COMPARE, timeout_s=WORK_TIMEOUT_S)
    edited, deleted = _tracked_changes(private, compared)
    new_sizes = _sizes(private, new)
    large = size_limits.too_large(new_sizes)
    if large and not for_checkpoint:
        kinds = filters.filters_of(private, (each.label for each in large))
        in_lfs = {path for path, name in kinds.items() if name == "lfs"}
        large = [each for each in large if each.label not in in_lfs]
        new_sizes |= dict.fromkeys(in_lfs, 0)
    left_out += large
    left_out += size_limits.too_many(_without(new_sizes, large))
    if for_checkpoint:
        left_out += _large_edits(private, edited)
    wanted = list(_without(dict.fromkeys([*edited, *new_sizes], 0), left_out))
    if wanted and filters.uses_git_crypt(Path(private.variables["GIT_INDEX_FILE"]).parents[1]):
        reason = "a secret, and git-crypt is locked"
        left_out += (LeftOut.file(p, reason) for p in filters.stored_in_clear(private, wanted))
    return left_out + _update(private, deleted, list(_without(dict.fromkeys(wanted, 0), left_out)))


def _listed(git: Git) -> tuple[list[str], list[str], list[LeftOut]]:
    """Returns the new files, those assumed to be unchanged, and the folders git could not read."""
    done = git.having(LC_ALL="C").attempt(*_LIST, timeout_s=WORK_TIMEOUT_S)
    found = _NEW_OR_ASSUMED.findall(b"\0" + _output(git, done))
    entries = [os.fsdecode(entry) for entry in found]
    new = [entry[2:].removesuffix("/") for entry in entries if entry.startswith("?")]
    assumed = [entry[2:] for entry in entries if not entry.startswith("?")]
    unreadable = _UNREADABLE_FOLDER.findall(os.fsdecode(done.stderr))
    return new, assumed, [LeftOut.file(folder, cause) for folder, cause in unreadable]


def _tracked_changes(git: Git, compared: Finished) -> tuple[dict[str, str], list[str]]:
    """Returns the possibly edited files with their objects in the index, and the deleted files."""
    fields = os.fsdecode(_output(git, compared)).split("\0")[:-1]
    changes = {path: head.split() for head, path in zip(fields[::2], fields[1::2], strict=True)}
    # Git lists whatever the index holds, and an agent may have put any path there.
    changes = {p: head for p, head in changes.items() if not {"", ".."} & set(p.split("/"))}
    edited = {path: head[2] for path, head in changes.items() if head[4] != "D"}
    return edited, [path for path in changes if path not in edited]


def _large_edits(git: Git, edited: Mapping[str, str]) -> list[LeftOut]:
    """Returns the large files that were really edited, not only given a new timestamp."""
    large = size_limits.too_large(_sizes(git, list(edited)))
    if not large:
        return []
    with objects.quarantined(git) as temporary:
        hashed = temporary.query("hash-object", "--", *(each.label for each in large))
    if hashed is None:
        return large
    return [e for e, name in zip(large, hashed.split(), strict=True) if name != edited[e.label]]


def _sizes(git: Git, paths: Sequence[str]) -> dict[str, int]:
    sizes = {}
    for path in paths:
        with contextlib.suppress(OSError):  # Git itself handles a file that has gone.
            sizes[path] = 0
            status = os.lstat(os.path.join(git.cwd, path))
            sizes[path] = status.st_size if stat.S_ISREG(status.st_mode) else 0
    return sizes


def _without(sizes: Mapping[str, int], left_out: Sequence[LeftOut]) -> dict[str, int]:
    paths = {path for each in left_out for path in each.paths}
    return {path: size for path, size in sizes.items() if path not in paths}


def _update(git: Git, deleted: list[str], paths: list[str]) -> list[LeftOut]:
    """Unstages `deleted` and stages `paths`, and returns those that git refuses."""
    # Each update writes the whole index again, so one command is tried for both.
    if paths and 0 < len(deleted) <= _DELETED_ARGUMENTS_MAX:
        removal = ("--force-remove", *(f"./{path}" for path in deleted), "--no-force-remove")
        done = git.attempt(
            *_UPDATE, *removal, "-z", "--stdin", stdin=nul_list(paths), timeout_s=WORK_TIMEOUT_S
        )
        if done.code == 0 and not done.stderr:
            return []
    if deleted:
        git.run("update-index", "--force-remove", "-z", "--stdin", stdin=nul_list(deleted))
    return _add(git, paths)


def _add(git: Git, paths: list[str]) -> list[LeftOut]:
    """Stages the paths, and returns those that git refuses.

    Git gives up at the first such path, so a batch that fails is halved and tried again.
    """
    refused: list[LeftOut] = []
    batches, updates = [paths] if paths else [], 0
    while batches:
        batch, updates = batches.pop(), updates + 1
        done = git.attempt(
            *_UPDATE, "-z", "--stdin", stdin=nul_list(batch), timeout_s=WORK_TIMEOUT_S
        )
        if done.code is None:
            raise _failure(git, f"it took over {WORK_TIMEOUT_S:.0f} s")
        if done.code == 0:
            refused += _skipped_by_git(git, batch) if done.stderr else []
        elif len(batch) > 1 and updates + len(batches) < _UPDATES_MAX:
            batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        elif updates == 1:
            batches.append(batch)  # The file may have changed while git read it.
        else:
            more = f" and {len(batch) - 1:,} more" if len(batch) > 1 else ""
            cause = one_line(complaint(done).split("\n")[0].removeprefix("error: "), 120)
            refused.append(LeftOut(batch[0] + more, f"git refuses it: {cause}", tuple(batch)))
    if refused:  # If git cannot store anything, as on a full disk, the paths are not at fault.
        git.run("hash-object", "-w", "--stdin", stdin=b"Nucleic can write here.\n")
    return refused


def _skipped_by_git(git: Git, paths: Sequence[str]) -> list[LeftOut]:
    """Returns the paths that git skipped with only a warning, such as `git~1`."""
    staged = set(git.run("ls-files", "-z").split("\0"))
    missing = (p for p in paths if p not in staged and os.path.lexists(os.path.join(git.cwd, p)))
    return [
        LeftOut.file(path, "git refuses this name")
        for path in missing
        if not any(name.startswith(f"{path}/") for name in staged)
    ]


def _output(git: Git, done: Finished) -> bytes:
    if done.code is None:
        raise _failure(git, f"it took over {WORK_TIMEOUT_S:.0f} s")
    if done.code != 0:
        raise _failure(git, complaint(replace(done, stdout=b"")))
    return done.stdout


def _failure(git: Git, cause: str) -> NucleicError:
    message = f"git could not read the files in {git.cwd}: {cause}"
    return NucleicError("git_failed", message, "fix the problem that git reports")
