"""Caches how far a session is behind its target, so that `ls` runs git only after a branch moved.

The count is kept with its basis, which is read straight from git's files for the two branches.
"""

import contextlib
import json
import os

from nucleic.core.session.info import Session
from nucleic.store.files import replace_file
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import review_files

_FILE = "behind.json"
_SYMBOLIC_REFS_MAX = 5  # Git's own limit.


def basis_of(session: Session) -> str | None:
    """Returns text that changes whenever the count may have, or None if there can be no count."""
    if (
        session.in_place
        or session.status == "archived"
        or not (session.worktree and session.target)
    ):
        return None
    if (link := _first_line(f"{session.worktree}/.git")) is None:
        return None
    admin_dir = os.path.join(session.worktree, link.removeprefix("gitdir:").strip())
    if session.sandbox:  # Its own git folder has only a copy of the target.
        from nucleic.processes.sandbox import records

        record = records.find(session.worktree)
        admin_dir = (record and record.admin_dir) or admin_dir
    git_dir = f"{admin_dir}/../.."
    head = _value(git_dir, _first_line(f"{admin_dir}/HEAD"), admin_dir)
    target = _value(git_dir, f"ref: refs/heads/{session.target}", git_dir)
    return f"{head} {target} {_first_line(f'{admin_dir}/MERGE_HEAD')} {session.landed_commit}"


def cached(folder: SessionFolder, basis: str) -> int | None:
    """Returns the count, or None if the target is gone. Raises LookupError if it is not known."""
    fields = review_files.read_cache(review_files.file_of(folder, _FILE))
    if fields["basis"] != basis or not isinstance(count := fields["count"], int | None):
        raise LookupError(basis)
    return count


def remember(folder: SessionFolder, basis: str, count: int | None) -> None:
    with contextlib.suppress(OSError):
        data = json.dumps({"basis": basis, "count": count}).encode()
        replace_file(review_files.made(folder, _FILE), data, durable=False)


def _value(git_dir: str, ref: str | None, own_dir: str) -> str:
    """Returns the commit that a ref names or, if git has packed it, the version of those files."""
    for _ in range(_SYMBOLIC_REFS_MAX):
        if ref is None:
            break
        if not ref.startswith("ref: "):
            return ref
        ref = _first_line(f"{git_dir}/{ref.removeprefix('ref: ')}")
    tables = (f"{folder}/reftable/tables.list" for folder in (git_dir, own_dir))
    return str([review_files.version_of(path) for path in (f"{git_dir}/packed-refs", *tables)])


def _first_line(path: str) -> str | None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.fsdecode(os.read(descriptor, 4096)).partition("\n")[0]
        finally:
            os.close(descriptor)
    except (OSError, ValueError):
        return None
