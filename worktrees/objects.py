"""Keeps Nucleic's objects from filling the user's repository."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from nucleic.store.locks import try_flock
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git
from nucleic.worktrees.scratch import scratch_folder

_LOCK_WAIT_S = 10.0


@contextlib.contextmanager
def quarantined(git: Git, *, with_lfs: bool = True) -> Iterator[Git]:
    """Yields a Git that reads the repository's objects, and writes to a temporary folder.

    Git LFS cannot read from two stores, so a caller that checks files out sets `with_lfs` false.
    """
    with scratch_folder() as folder:
        objects = folder / "objects"
        borrow(git, objects)
        temporary = git.having(GIT_OBJECT_DIRECTORY=str(objects))
        yield temporary.configured({"lfs.storage": f"{folder}/lfs"} if with_lfs else {})


def borrow(git: Git, objects: Path) -> None:
    """Makes an empty object store that can also read all the objects of `git`."""
    (objects / "info").mkdir(parents=True)
    (objects / "pack").mkdir()
    (objects / "info/alternates").write_bytes(os.fsencode(git.path_of("objects")) + b"\n")


def copy_commit(source: Git, destination: Git, commit: str, known: str) -> None:
    """Copies what `commit` adds to `known`, from a store that borrows from the destination's."""
    options = ("--revs", "--local", "--quiet", "--stdout", "--missing=allow-any")
    revisions = f"{commit}\n^{known}\n".encode()
    pack = source.output("pack-objects", *options, stdin=revisions, timeout_s=WORK_TIMEOUT_S)
    checks = () if source.sandbox is None else ("--strict",)
    destination.run("unpack-objects", "-q", *checks, stdin=pack, timeout_s=WORK_TIMEOUT_S)


@contextlib.contextmanager
def writing(git_dir: str) -> Iterator[None]:
    """Stops `free` from deleting new objects before a ref makes them reachable."""
    with _locked(git_dir, fcntl.LOCK_SH):
        yield


def held_only_by(git: Git, tips: Sequence[str]) -> list[str]:
    """Lists the objects reachable from `tips` but from no branch, tag or remote of the user's."""
    return _list_exclusive(git, tips, "--no-object-names").split() if tips else []


def size_held_only_by(git: Git, tips: Sequence[str]) -> int:
    return int(_list_exclusive(git, tips, "--disk-usage")) if tips else 0


def free(git: Git, git_dir: str, candidates: Sequence[str]) -> int:
    """Deletes the `candidates` that are loose and unreachable, and returns their size.

    `git prune` would also take the user's own unreachable objects, such as a dropped stash.
    An object that is packed, or that might be in use just now, is left for `git gc`.
    """
    objects = git.path_of("objects")
    files = {name: objects / name[:2] / name[2:] for name in candidates}
    loose = {name: file for name, file in files.items() if file.exists()}
    if not loose:
        return 0
    with _locked(git_dir, fcntl.LOCK_EX) as is_locked:
        if not is_locked or _is_staging(git_dir):
            return 0
        # Git touches an object when it uses it again, so a changed time means that it is wanted.
        before = {name: _status(file) for name, file in loose.items()}
        listed = git.run("prune", "--dry-run", "--expire=now", timeout_s=WORK_TIMEOUT_S)
        freed = 0
        for name in {line.partition(" ")[0] for line in listed.split("\n")} & loose.keys():
            if (status := _status(loose[name])) is not None and status == before[name]:
                loose[name].unlink(missing_ok=True)
                freed += status[0]
        return freed


def _list_exclusive(git: Git, tips: Sequence[str], form: str) -> str:
    users = ("--not", "--branches", "--tags", "--remotes")
    walk = ("rev-list", "--objects", "--missing=allow-any", form)
    return git.run(*walk, *tips, *users, "--", timeout_s=WORK_TIMEOUT_S)


def _status(file: Path) -> tuple[int, int] | None:
    with contextlib.suppress(FileNotFoundError):
        status = file.stat()
        return status.st_size, status.st_mtime_ns
    return None


def _is_staging(git_dir: str) -> bool:
    folder = Path(git_dir)
    return (folder / "index.lock").exists() or any(folder.glob("worktrees/*/index.lock"))


@contextlib.contextmanager
def _locked(git_dir: str, mode: int) -> Iterator[bool]:
    """Locks the object store, and yields whether that worked.

    The wait is limited, in case the lock's holder hangs.
    """
    descriptor = os.open(os.path.join(git_dir, "objects"), os.O_RDONLY)
    try:
        deadline = time.monotonic() + _LOCK_WAIT_S
        while not (is_locked := try_flock(descriptor, mode)) and time.monotonic() < deadline:
            time.sleep(0.01)
        yield is_locked
    finally:
        os.close(descriptor)
