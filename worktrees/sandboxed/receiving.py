"""Takes a sandbox's work into the real repository, as from a remote that is not trusted.

Git checks each object that arrives. Of the real repository's refs, only the session's own branch
and the HEAD of its worktree move.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.limits import MIB
from nucleic.processes.sandbox.records import Record
from nucleic.store import untrusted_files
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint
from nucleic.worktrees.sandboxed import inner_refs, running

_LFS_OBJECT = re.compile(r"lfs/objects/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{64}")


def mirror_refs(git: Git, record: Record) -> None:
    """Brings the session's real branch, HEAD and MERGE_HEAD up to date. It is quick if they are."""
    assert record.admin_dir is not None
    if inner_refs.is_mirrored(record, inner_refs.tips(record)):
        return
    with _one_at_a_time(record):
        if inner_refs.is_mirrored(record, tips := inner_refs.tips(record)):
            return
        if tips.head is None:
            raise _unreadable(record, "its HEAD names no commit")
        lasting = Git(git.cwd, git.env)  # `git` may write to a temporary store.
        take_objects(
            lasting, record, [tip for tip in (tips.head, tips.branch, tips.merging) if tip]
        )
        real, branch = running.with_mirrored_head(lasting, record), f"refs/heads/{record.branch}"
        if tips.branch is not None:
            real.run("update-ref", "-m", "nucleic: from the sandbox", branch, tips.branch)
        if tips.is_on_branch:
            real.run("symbolic-ref", "HEAD", branch)
        else:
            real.run("update-ref", "--no-deref", "HEAD", tips.head)
        merge_head = Path(record.admin_dir, "MERGE_HEAD")
        if tips.merging is None:
            merge_head.unlink(missing_ok=True)
        else:
            merge_head.write_text(f"{tips.merging}\n")
        inner_refs.note_mirrored(record, tips)


def take_side_work(git: Git) -> list[str]:
    """Takes a sandbox's stashes and other branches, even with no worktree, and lists them."""
    if (record := git.sandbox) is None or not os.path.isdir(record.admin_dir or ""):
        return []
    mirror_refs(git, record)
    if tips := inner_refs.side_work(record):
        take_objects(git, record, tips)
    real = running.in_users_checkout(git, record)
    commits = (real.query("rev-parse", "--verify", "--quiet", f"{tip}^{{commit}}") for tip in tips)
    return list(dict.fromkeys(filter(None, commits)))


def take_objects(git: Git, record: Record, tips: Sequence[str]) -> None:
    """Copies the objects that `tips` lead to, and that the real repository lacks."""
    real = running.with_mirrored_head(git, record)
    asked = "".join(f"{tip}\n" for tip in dict.fromkeys(["HEAD", *tips])).encode()
    known, *answers = real.run("cat-file", "--batch-check", stdin=asked).split("\n")
    if not (lacking := [row.split()[0] for row in answers if row.endswith(" missing")]):
        return
    take_large_files(record)
    wanted = "".join(f"{name}\n" for name in (*lacking, f"^{known.split()[0]}")).encode()
    inner = replace(git, cwd=str(record.repository)).having(GIT_DIR=str(record.repository))
    packing = ("pack-objects", "--revs", "--local", "--quiet", "--stdout", "--missing=allow-any")
    step = running.inside(inner, record, packing, WORK_TIMEOUT_S, wanted)
    if step.code == 0:
        unpacking = ("unpack-objects", "-q", "--strict")
        step = real.attempt(*unpacking, stdin=step.stdout, timeout_s=WORK_TIMEOUT_S)
    if step.code != 0:
        raise _unreadable(record, complaint(replace(step, stdout=b"")))


def take_large_files(record: Record) -> None:
    """Copies the sandbox's new Git LFS objects, if their content matches their names."""
    for path in untrusted_files.files_under(record.repository, "lfs/objects"):
        target = Path(record.git_dir, path)
        if not _LFS_OBJECT.fullmatch(path) or target.exists():
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.NamedTemporaryFile(dir=target.parent) as copy,
            untrusted_files.open_file(record.repository, path) as source,
        ):
            digest = hashlib.sha256()
            while chunk := source.read(MIB):
                digest.update(chunk)
                copy.write(chunk)
            copy.flush()
            if digest.hexdigest() == target.name:
                with contextlib.suppress(FileExistsError):
                    os.link(copy.name, target)


@contextlib.contextmanager
def _one_at_a_time(record: Record) -> Iterator[None]:
    descriptor = os.open(record.folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _unreadable(record: Record, cause: str) -> NucleicError:
    return NucleicError(
        "git_failed",
        f"The work in {record.worktree} cannot be taken from its sandbox: {cause}",
        "ask its agent to put that right",
    )
