"""Reads the user's own set-up of an agent, from which its sandbox is worked out.

A repository must not widen a sandbox, and neither must a file that a sandbox could have written.
"""

import contextlib
import glob
import os
import sys
from collections.abc import Iterable, Iterator, Mapping

from nucleic.core.limits import MIB
from nucleic.processes.sandbox import records
from nucleic.processes.sandbox.profile import is_within
from nucleic.processes.sandbox.records import Record
from nucleic.store.home import Home
from nucleic.worktrees.sandboxed.confinement import settings_of

_SETTINGS_BYTES_MAX = 32 * MIB  # Claude Code's file grows with each project.


class UsersFiles:
    """Does the I/O for an adapter, as `adapters.needs.UserSetUp` describes."""

    is_macos = sys.platform == "darwin"

    def __init__(self, env: Mapping[str, str], home: Home, record: Record) -> None:
        self.env = {**env, "HOME": env.get("HOME") or os.path.expanduser("~")}
        self._home = os.path.realpath(self.env["HOME"])
        # Some people keep their whole home in git. Its settings are still their own.
        repository = (os.path.realpath(path) for path in (record.repo, record.git_dir))
        self._repository = [path for path in repository if not is_within(self._home, [path])]
        self._of_sessions = [*map(os.path.realpath, (home.sessions, *home.worktree_folders))]
        named = settings_of(record).write
        self._writable = [os.path.realpath(self._expanded(path)) for path in named]

    def text(self, path: str) -> str:
        closed = (*self._repository, *self._writable)
        if self.may_share(path) and not any(is_within(each, closed) for each in _spellings(path)):
            with contextlib.suppress(OSError):
                if os.path.isfile(path):
                    with open(path, encoding="utf-8", errors="replace") as file:
                        return file.read(_SETTINGS_BYTES_MAX)
        return ""

    def may_share(self, path: str) -> bool:
        if not os.path.isabs(path) or "\0" in path or not os.path.exists(path):
            return False
        spelled, real = _spellings(path)
        others = (*self._repository, *self._writable)
        is_led_out = any(is_within(spelled, [f]) and not is_within(real, [f]) for f in others)
        is_too_wide = any(is_within(each, [real]) for each in (self._home, *self._repository))
        is_of_a_session = any(is_within(each, self._of_sessions) for each in (spelled, real))
        return not (is_led_out or is_too_wide or is_of_a_session or records.find(path))

    def matching(self, folder: str, patterns: Iterable[str]) -> Iterator[str]:
        """Yields the paths, from `folder`, that match and may be shared."""
        for pattern in patterns if os.path.isabs(folder) else ():
            for name in sorted(glob.glob(pattern, root_dir=folder)):
                if self.may_share(os.path.join(folder, name)):
                    yield name

    def links_in(self, folder: str) -> list[str]:
        """People link skills and the like into an agent's folders from wherever they keep them."""
        if is_within(os.path.realpath(folder), self._writable):
            return []
        with contextlib.suppress(OSError), os.scandir(os.path.realpath(folder)) as entries:
            return [
                each.path for each in entries if each.is_symlink() and self.may_share(each.path)
            ]
        return []

    def _expanded(self, path: str) -> str:
        return self.env["HOME"] + path[1:] if path.startswith("~/") else path


def _spellings(path: str) -> tuple[str, str]:
    return os.path.abspath(path), os.path.realpath(path)
