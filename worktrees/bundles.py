"""Carries commits between machines as git bundles. They are read and written only as files."""

import os
import re
import selectors
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from nucleic.core.errors import NucleicError
from nucleic.core.limits import MIB
from nucleic.core.text.display import printable
from nucleic.processes import children
from nucleic.processes.children import Finished
from nucleic.worktrees import objects
from nucleic.worktrees.git import Git, complaint
from nucleic.worktrees.scratch import scratch_folder

COMMIT_ID = r"^([0-9a-f]{40}|[0-9a-f]{64})$"

_TIMEOUT_S = 3600.0
_HEADER_LINES_MAX = 100_000
_HEADER_LINE_BYTES_MAX = 64 * 1024
_COMPARED_TREES_MAX = 20
# A pack within both limits is stored as loose objects, so that packs do not pile up.
_LOOSE_OBJECTS_MAX = 500
_LOOSE_BYTES_MAX = 8 * MIB
# With these, git streams large files, and maps only a part of a large pack at a time.
_LITTLE_MEMORY = {
    "core.bigFileThreshold": "32m",
    "core.packedGitLimit": "128m",
    "core.packedGitWindowSize": "32m",
    "pack.deltaCacheSize": "32m",
    "pack.threads": "2",
    "pack.windowMemory": "64m",
}


def known_commits(git: Git, candidates: Iterable[str]) -> list[str]:
    """Returns those that this repository has. Another machine may have named them."""
    wanted = dict.fromkeys(each for each in candidates if re.fullmatch(COMMIT_ID, each))
    # A partial clone would otherwise ask its remote for each one that it lacks.
    listed = git.having(GIT_NO_LAZY_FETCH="1").run(
        "cat-file", "--batch-check", stdin=_lines(wanted)
    )
    rows = map(str.split, listed.splitlines())
    return [row[0] for row in rows if row[1] == "commit" and row[0] in wanted]


def create(git: Git, file: Path, commit: str, others_have: Sequence[str]) -> bool:
    """Writes what `commit` adds to `others_have`, and returns False if that is nothing.

    `git bundle` would need a ref for the commit, and a command that is killed would leave that.
    """
    git = git.configured(_LITTLE_MEMORY).having(GIT_NO_REPLACE_OBJECTS="1")
    shared = known_commits(git, others_have)
    wanted = [commit, *(f"^{each}" for each in shared)]
    if not git.run("rev-list", "--max-count=1", "--stdin", stdin=_lines(wanted)):
        return False
    # Git leaves out only the files of ancestors, so it would send all of an amended commit again.
    wanted += (f"^{each}^{{tree}}" for each in shared[:_COMPARED_TREES_MAX])
    kind = "sha1" if len(commit) == 40 else "sha256"
    needs = (f"-{each} " for each in shared)
    header = ["# v3 git bundle", f"@object-format={kind}", *needs, f"{commit} HEAD", ""]
    with file.open("wb") as bundle:
        bundle.write(_lines(header))
        _write_pack(git, _lines(wanted), bundle)
    return True


def take(
    git: Git,
    file: Path | None,
    commit: str,
    *,
    is_trusted: bool,
    examine: Callable[[Git], None] = lambda _git: None,
) -> None:
    """Stores the objects that `commit` needs, or nothing at all. It moves no ref.

    `file` is None if the repository should have them all already. `examine` is given a Git that
    can see the new objects, and may raise an error to refuse them.
    """
    git, store = (
        git.configured(_LITTLE_MEMORY).having(GIT_NO_LAZY_FETCH="1"),
        git.path_of("objects"),
    )
    with scratch_folder(store) as folder:
        objects.borrow(git, folder)
        apart = git.having(GIT_OBJECT_DIRECTORY=str(folder))
        if file is not None:
            checks = () if is_trusted else ("--strict",)
            # `git fetch` cannot check a bundle's objects before version 2.46.
            _read(apart, file, _header_size(file), "index-pack", "--stdin", "--fix-thin", *checks)
        _require_whole(apart, commit)
        examine(apart)
        for pack in list((folder / "pack").glob("*.pack")):
            _store(git, pack, store)


def _write_pack(git: Git, revisions: bytes, sink: BinaryIO) -> None:
    options = ("--revs", "--thin", "--delta-base-offset", "--quiet", "--stdout")
    with tempfile.TemporaryFile() as asked:
        asked.write(revisions)
        asked.seek(0)
        argv = [git.program(), "pack-objects", *options]
        child = children.start(argv, git.cwd, git.environment(), input_descriptor=asked.fileno())
    try:
        assert child.stdout is not None and child.stderr is not None
        said = b""
        with selectors.DefaultSelector() as pipes:
            pipes.register(child.stdout, selectors.EVENT_READ)
            pipes.register(child.stderr, selectors.EVENT_READ)
            while pipes.get_map() and (events := pipes.select(_TIMEOUT_S)):
                for pipe, _ in events:
                    if not (data := os.read(pipe.fd, MIB)):
                        pipes.unregister(pipe.fd)
                    elif pipe.fileobj is child.stderr:
                        said = (said + data)[-MIB:]
                    else:
                        sink.write(data)
            is_stuck = bool(pipes.get_map())
        if is_stuck or child.wait() != 0:
            raise NucleicError(
                "git_failed",
                f"git could not pack the commits of {git.cwd}: {complaint(Finished(1, b'', said))}",
                "fix the problem that git reports",
            )
    finally:
        children.dismiss(child)


def _header_size(file: Path) -> int:
    """The header is not believed, so the refs that it names mean nothing."""
    with file.open("rb") as bundle:
        for _ in range(_HEADER_LINES_MAX):
            if bundle.readline(_HEADER_LINE_BYTES_MAX) in (b"\n", b""):
                break
        return bundle.tell()


def _read(git: Git, file: Path, offset: int, *args: str) -> None:
    with file.open("rb", buffering=0) as source:
        source.seek(offset)
        argv = [git.program(), *args]
        child = children.start(argv, git.cwd, git.environment(), input_descriptor=source.fileno())
        if (finished := children.collect(child, _TIMEOUT_S)).code != 0:
            raise _refused(complaint(finished))


def _store(git: Git, pack: Path, store: Path) -> None:
    with pack.open("rb") as file:
        count = int.from_bytes(file.read(12)[8:])  # It follows the pack's signature and version.
    if count <= _LOOSE_OBJECTS_MAX and pack.stat().st_size <= _LOOSE_BYTES_MAX:
        _read(git, pack, 0, "unpack-objects", "-q")
        return
    # Git takes a pack to exist once its index does, so the index moves last.
    for path in sorted(pack.parent.glob(f"{pack.stem}.*"), key=lambda each: each.suffix == ".idx"):
        path.replace(store / "pack" / path.name)


def _require_whole(git: Git, commit: str) -> None:
    if known_commits(git, [commit]) != [commit]:
        raise _refused("the commit that it names is not among them")
    walk = ("rev-list", "--objects", "--quiet", commit, "--not", "--all", "--")
    if (finished := git.attempt(*walk, timeout_s=_TIMEOUT_S)).code != 0:
        raise _refused(complaint(finished))


def _lines(texts: Iterable[str]) -> bytes:
    return "".join(f"{each}\n" for each in texts).encode()


def _refused(cause: str) -> NucleicError:
    return NucleicError(
        "bad_bundle",
        f"The commits from the other machine were refused: {printable(cause)}",
        "no branch was changed; look at that repository with git fsck",
    )
