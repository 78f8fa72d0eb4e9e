"""One repository's merge queue, which is a lock, and the record of a landing under way."""

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from nucleic.store.files import replace_file
from nucleic.store.home import Home
from nucleic.store.locks import try_flock
from nucleic.store.work_root import work_root


@dataclass(frozen=True)
class Intent:
    """The record of a landing that is under way.

    It is written before the target moves, and removed once the transcript has the outcome.
    """

    id: str
    session: str
    git_dir: str
    target: str
    commit: str
    strategy: str
    work_tree: str  # The git tree of the session's files when the merge read them.
    previous: str | None = None
    checked: bool | None = None


@dataclass(frozen=True)
class MergeQueue:
    home: Home
    git_dir: str

    @property
    def key(self) -> str:
        return hashlib.sha256(os.fsencode(os.path.realpath(self.git_dir))).hexdigest()[:12]

    @property
    def folder(self) -> Path:
        return self.home.merges / self.key

    @property
    def scratch(self) -> Path:
        """The path of the scratch worktree.

        Its name differs from every checkout's, because tools such as Docker Compose name their
        projects after the folder.
        """
        in_home = self.folder / f"merge-{self.key}"
        # A killed merge left it, and git may still have it registered.
        if os.path.lexists(in_home):
            return in_home
        return work_root(self.home) / in_home.relative_to(self.home.root)

    @property
    def running(self) -> Path:
        """This file holds the process marker of the current merge, or of a killed one."""
        return self.folder / "running"

    @property
    def intent_file(self) -> Path:
        return self.home.landings / self.key

    @contextlib.contextmanager
    def turn(self, on_wait: Callable[[], None]) -> Iterator[int]:
        """Waits for the queue's lock and yields its descriptor.

        A child process that inherits the descriptor holds the lock too.
        """
        with self._lock_file() as lock:
            if not try_flock(lock, fcntl.LOCK_EX):
                on_wait()
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield lock

    @contextlib.contextmanager
    def turn_if_free(self) -> Iterator[bool]:
        with self._lock_file() as lock:
            yield try_flock(lock, fcntl.LOCK_EX)

    def record(self, intent: Intent) -> None:
        self.home.landings.mkdir(0o700, exist_ok=True)
        replace_file(self.intent_file, json.dumps(vars(intent)).encode(), durable=True)

    @contextlib.contextmanager
    def _lock_file(self) -> Iterator[int]:
        self.home.merges.mkdir(0o700, exist_ok=True)
        self.folder.mkdir(0o700, exist_ok=True)
        descriptor = os.open(self.folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            yield descriptor
        finally:
            os.close(descriptor)


def intent_files(home: Home) -> list[Path]:
    try:
        return [home.landings / name for name in os.listdir(home.landings) if name[0] != "."]
    except OSError:
        return []


def has_abandoned_intent(home: Home) -> bool:
    """Whether a killed merge left an intent record. This is quick enough for every listing."""
    with contextlib.suppress(OSError):
        for file in intent_files(home):
            with open(home.merges / file.name / "lock", "rb") as lock:
                if try_flock(lock.fileno(), fcntl.LOCK_SH):
                    return True
    return False


def read_intent(path: Path) -> Intent | None:
    try:
        return Intent(**json.loads(path.read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):
        return None
