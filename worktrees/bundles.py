"""Carries commits between machines as git bundles. They are read and written only as files."""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.processes import children
from nucleic.worktrees import objects
from nucleic.worktrees.git import Git, complaint

COMMIT_ID = r"^([0-9a-f]{40}|[0-9a-f]{64})$"

_TIMEOUT_S = 3600.0
_HEADER_LINES_MAX = 100_000
_HEADER_LINE_BYTES_MAX = 64 * 1024


def known_commits(git: Git, candidates: Iterable[str]) -> list[str]:
    """Returns those that this repository has. Another machine may have named them."""
    asked = "".join(f"{each}\n" for each in candidates if re.fullmatch(COMMIT_ID, each))
    # A partial clone would otherwise ask its remote for each one that it lacks.
    listed = git.having(GIT_NO_LAZY_FETCH="1").run(
        "cat-file", "--batch-check", stdin=asked.encode()
    )
    return [row[0] for row in map(str.split, listed.splitlines()) if row[1] == "commit"]


def create(git: Git, file: Path, commit: str, others_have: Sequence[str]) -> bool:
    """Writes what `commit` adds to `others_have`, and returns False if that is nothing."""
    excluded = "".join(f"^{each}\n" for each in known_commits(git, others_have)).encode()
    if not git.run("rev-list", "--max-count=1", "--stdin", commit, stdin=excluded):
        return False
    ref = f"refs/nucleic/outgoing-{os.urandom(8).hex()}"  # A bundle can hold only a named commit.
    git.run("update-ref", ref, commit)
    try:
        git.run(
            "bundle",
            "create",
            "--quiet",
            str(file),
            ref,
            "--stdin",
            stdin=excluded,
            timeout_s=_TIMEOUT_S,
        )
    finally:
        git.attempt("update-ref", "-d", ref)
    return True


def take(git: Git, file: Path | None, commit: str, *, is_trusted: bool) -> None:
    """Stores the objects that `commit` needs, or nothing at all. It moves no ref.

    `file` is None if the repository should have them all already.
    """
    store = git.path_of("objects")
    with tempfile.TemporaryDirectory(prefix="tmp_objdir-nucleic-", dir=store) as folder:
        objects.borrow(git, Path(folder))
        apart = git.having(GIT_OBJECT_DIRECTORY=folder)
        if file is not None:
            _read_pack(apart, file, () if is_trusted else ("--strict",))
        _require_whole(apart, commit)
        # Git takes a pack to exist once its index does, so the index moves last.
        for path in sorted(Path(folder, "pack").iterdir(), key=lambda each: each.suffix == ".idx"):
            path.replace(store / "pack" / path.name)


def _read_pack(git: Git, file: Path, checks: Sequence[str]) -> None:
    """`git fetch` cannot check a bundle's objects before version 2.46, so this skips its header."""
    with file.open("rb") as bundle:
        for _ in range(_HEADER_LINES_MAX):
            if bundle.readline(_HEADER_LINE_BYTES_MAX) in (b"\n", b""):
                break
        os.lseek(bundle.fileno(), bundle.tell(), os.SEEK_SET)
        argv = [git.program(), "index-pack", "--stdin", "--fix-thin", *checks]
        child = children.start(argv, git.cwd, git.environment(), input_descriptor=bundle.fileno())
        if (finished := children.collect(child, _TIMEOUT_S)).code != 0:
            raise _refused(complaint(finished))


def _require_whole(git: Git, commit: str) -> None:
    if known_commits(git, [commit]) != [commit]:
        raise _refused("the commit that it names is not among them")
    walk = ("rev-list", "--objects", "--quiet", commit, "--not", "--all", "--")
    if (finished := git.attempt(*walk, timeout_s=_TIMEOUT_S)).code != 0:
        raise _refused(complaint(finished))


def _refused(cause: str) -> NucleicError:
    return NucleicError(
        "bad_bundle",
        f"The commits from the other machine were refused: {cause}",
        "no branch was changed; look at that repository with git fsck",
    )
