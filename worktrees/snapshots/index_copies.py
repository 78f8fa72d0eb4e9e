"""Copies a worktree's index, so that Nucleic can stage files and leave the agent's index alone.

Git cannot tell from its timestamp whether a file changed in the very second in which the index was
written. It calls such an entry racy, and reads the file each time until the index is written again.
A checkout leaves thousands of them, and Nucleic never writes the agent's index. So git checks them
once in a copy, and a note of when that was lets later copies bear that time.
"""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from nucleic.core.limits import KIB
from nucleic.store import untrusted_files
from nucleic.store.files import replace_file
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git

# Reading fewer files than this again takes less time than writing a large index.
RACY_FILES_MAX = 500
_NOTE = "nucleic-index-checked"
_NS_IN_A_SECOND = 10**9


@contextlib.contextmanager
def private_index(git: Git) -> Iterator[Git]:
    """Yields a Git that uses a copy of the index, so that it need not reread unchanged files."""
    state = git.state_folder()
    parent = git.own_folder() if git.sandbox else state
    with tempfile.TemporaryDirectory(prefix="nucleic-", dir=parent) as folder:
        copy = Path(folder, "index")
        private = git.having(GIT_INDEX_FILE=str(copy))
        # A note in the git folder of the user's main checkout would never be deleted.
        is_linked = git.sandbox is not None or (state / "gitdir").exists()
        now_ns = os.stat(folder).st_mtime_ns  # The disk's clock may differ from this machine's.
        if (original := copy_state_file(state, "index", Path(folder))) and is_linked:
            _check_racy_files_once(private, copy, original, parent / _NOTE, now_ns)
        yield private


def copy_state_file(state_folder: Path, name: str, folder: Path) -> os.stat_result | None:
    """Copies a file such as the index into `folder`, if it exists, and returns its status."""
    missing = contextlib.suppress(FileNotFoundError)
    with missing, untrusted_files.open_file(state_folder, name) as source:
        with open(folder / name, "wb") as target:
            shutil.copyfileobj(source, target)
        # Git trusts an entry only if its file is older than the index, so keep that time.
        status = os.fstat(source.fileno())
        _set_time(folder / name, status.st_mtime_ns)
        return status
    return None


def _check_racy_files_once(
    private: Git, copy: Path, original: os.stat_result, note: Path, now_ns: int
) -> None:
    identity = f"{original.st_ino} {original.st_size} {original.st_mtime_ns} {original.st_ctime_ns}"
    with contextlib.suppress(OSError, ValueError):
        noted, _, checked_ns = note.read_text().rpartition(" ")
        if noted == identity:
            _set_time(copy, int(checked_ns))
            return
    second = original.st_mtime_ns // _NS_IN_A_SECOND
    if now_ns // _NS_IN_A_SECOND <= second or _racy_files(copy, second) <= RACY_FILES_MAX:
        return
    before = _digest(copy)
    # As it writes an index, git reads the racy files and marks the entries of those that differ.
    if private.attempt("update-index", "--force-write-index", timeout_s=WORK_TIMEOUT_S).code == 0:
        _set_time(copy, now_ns)
        if _digest(copy) == before:
            with contextlib.suppress(OSError):
                replace_file(note, f"{identity} {now_ns}".encode(), durable=False)


def _racy_files(index: Path, second: int) -> int:
    """Estimates their number. Each format of index stores an entry's two times in this way."""
    stored = (second % 2**32).to_bytes(4)
    return sum(block.count(stored) for block in _blocks(index)) // 2


def _digest(index: Path) -> bytes:
    digest = hashlib.blake2b()
    for block in _blocks(index):
        digest.update(block)
    return digest.digest()


def _blocks(index: Path) -> Iterator[bytes]:
    with untrusted_files.open_file(index.parent, index.name) as file:
        while block := file.read(64 * KIB):
            yield block


def _set_time(file: Path, time_ns: int) -> None:
    os.utime(file, ns=(time_ns, time_ns), follow_symlinks=False)
