"""Puts a checkpoint's files back. HEAD, the index and ignored files stay as they are."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from nucleic.core.errors import Exit, NucleicError
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, nul_list
from nucleic.worktrees.review import patches
from nucleic.worktrees.review.patches import ABSENT, SUBMODULE, Entry
from nucleic.worktrees.snapshots.capture import Work
from nucleic.worktrees.snapshots.index_copies import private_index
from nucleic.worktrees.snapshots.staging import stage_all


@dataclass(frozen=True)
class Plan:
    present: str  # The worktree's tree when the plan was made.
    wanted: str
    files: list[str]  # The files to write or remove.
    # These files are kept, as the checkpoint lacks them only because they were ignored.
    spared: list[str]
    in_the_way: list[str]  # Git has no copy of these, and they would be lost.


def plan(git: Git, work: Work, wanted: str) -> Plan:
    """Works out what restoring `wanted` would change. `work` is a `for_checkpoint` snapshot."""
    present = work.tree
    entries = patches.entries(git, present, wanted)
    # A submodule's own files are never touched.
    gone = {e.path for e in entries if e.new_mode == ABSENT and e.old_mode != SUBMODULE}
    rules_differ = any(os.path.basename(e.path) == ".gitignore" for e in entries)
    spared = _ignored_in(git, wanted, gone) if rules_differ and gone else set()
    gone -= spared
    written = [e for e in entries if e.new_mode not in (ABSENT, SUBMODULE)]
    new = (e for e in written if e.old_mode in (ABSENT, SUBMODULE))
    standing = {path: entry for entry in new for path in _in_the_way(git, entry, gone)}
    blocked = standing.keys() - _harmless(
        git, [e for p, e in standing.items() if p == e.path], gone
    )
    left_out = {path for each in work.left_out for path in each.paths}
    blocked |= left_out & {*gone, *(e.path for e in written)}
    files = sorted([*gone, *(e.path for e in written)])
    return Plan(present, wanted, files, sorted(spared), sorted(blocked))


def carry_out(git: Git, planned: Plan, prepare: Callable[[], None]) -> None:
    """Restores the files. `prepare` is called after the last check, before any file changes."""
    with private_index(git) as private:
        stage_all(private, for_checkpoint=True)
        if private.run("write-tree") != planned.present:
            raise NucleicError(
                "files_changing",
                f"Nothing was changed, because something is still writing in {git.cwd}.",
                "stop it, and try again",
                Exit.REFUSED,
            )
        prepare()
        private.run(
            "update-index", "--force-remove", "-z", "--stdin", stdin=nul_list(planned.spared)
        )
        # A merge of two trees writes only the paths that differ, so files that the snapshot left
        # out stay untouched.
        options = ("-m", "-u", "--no-recurse-submodules", "--no-sparse-checkout")
        trees = (private.run("write-tree"), planned.wanted)
        private.run("read-tree", *options, *trees, timeout_s=WORK_TIMEOUT_S)


def _ignored_in(git: Git, commit: str, paths: set[str]) -> set[str]:
    """Returns the untracked `paths` that the commit's own .gitignore files would ignore."""
    untracked = paths - set(git.run("ls-files", "-z").split("\0"))
    with tempfile.TemporaryDirectory(prefix="nucleic-", dir=git.own_folder()) as folder:
        files = os.path.join(folder, "files")
        os.mkdir(files)
        then = Git(files, git.env).having(
            GIT_DIR=str(git.state_folder()),
            GIT_WORK_TREE=files,
            GIT_INDEX_FILE=os.path.join(folder, "index"),
        )
        then.run("read-tree", commit)
        listed = then.run("ls-files", "-z").split("\0")
        rules = [path for path in listed if os.path.basename(path) == ".gitignore"]
        then.run("checkout-index", "-z", "--stdin", stdin=nul_list(rules))
        # The "./" stops git from reading a leading colon as pathspec magic.
        asked = nul_list([f"./{path}" for path in untracked])
        found = then.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=asked)
    if found.code not in (0, 1):
        return untracked  # Git cannot tell, so keep them all.
    return {path.removeprefix("./") for path in os.fsdecode(found.stdout).split("\0")[:-1]}


def _in_the_way(git: Git, entry: Entry, gone: set[str]) -> Iterator[str]:
    """Yields the files that occupy a new file's path.

    They are ignored files, or the snapshot would hold them.
    """
    root = Path(git.cwd)
    for parent in map(str, reversed(PurePosixPath(entry.path).parents[:-1])):
        if not _is_folder(root / parent):
            if os.path.lexists(root / parent) and parent not in gone:
                yield parent
            return
    if _is_folder(root / entry.path):
        yield from (path for path in _files_under(root, entry.path) if path not in gone)
    elif os.path.lexists(root / entry.path):
        yield entry.path


def _harmless(git: Git, entries: Sequence[Entry], gone: set[str]) -> set[str]:
    """Returns the paths that already hold the wanted content, or a file to be deleted anyway."""
    twins = {path.casefold(): Path(git.cwd, path) for path in gone}
    harmless, alike = set(), {}
    for entry in entries:
        full, twin = Path(git.cwd, entry.path), twins.get(entry.path.casefold())
        if twin is not None and os.path.samestat(twin.lstat(), full.lstat()):
            harmless.add(entry.path)  # The disk ignores case, and this file is to be deleted.
        elif not _is_folder(full):
            alike[entry.path] = f"{entry.new_mode} {entry.new_object}\t{entry.path}"
    if alike:
        with private_index(git) as private:
            private.run("read-tree", "--empty")
            private.run("update-index", "-z", "--index-info", stdin=nul_list(alike.values()))
            private.attempt("update-index", "-q", "--refresh", timeout_s=WORK_TIMEOUT_S)
            different = private.run("diff-files", "-z", "--name-only").split("\0")
        harmless |= alike.keys() - set(different)
    return harmless


def _files_under(root: Path, folder: str) -> Iterator[str]:
    for name in os.listdir(root / folder):
        path = f"{folder}/{name}"
        yield from _files_under(root, path) if _is_folder(root / path) else [path]


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
