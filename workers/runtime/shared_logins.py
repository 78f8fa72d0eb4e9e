"""Keeps a sandboxed agent's login the same as the user's, while either side renews its tokens.

The sandbox's home has a link to the user's file, which would be enough if agents wrote in place.
Most rename a new file over the old one. Inside, that replaces the link, or needs a stand-in in a
writable folder. Outside, it leaves a Linux sandbox with the old file mounted. So whichever version
is newest is written to the other places, and the link is put back.
"""

import contextlib
import json
import os
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from nucleic.adapters import fields
from nucleic.adapters.needs import loose_json
from nucleic.core.limits import MIB
from nucleic.store import untrusted_files
from nucleic.store.files import replace_file
from nucleic.store.home import SessionFolder
from nucleic.telemetry.log import log

LOGIN_BYTES_MAX = 1 * MIB
_LOOK_EVERY_S = 0.5


@dataclass(frozen=True)
class SharedLogin:
    path: str  # The user's file, with no link on the way.
    link: str  # Its place in the sandbox's home, as a path from there.
    target: str  # Where that link leads: to `path`, or to a stand-in.
    renewable: Sequence[str]


class _Version(NamedTuple):
    data: bytes
    changed_ns: int


def remember(folder: SessionFolder, logins: Sequence[SharedLogin]) -> None:
    """Stores whose logins the home has, so that a renewal is saved even after a crash."""
    rows = json.dumps([asdict(login) for login in logins])
    replace_file(_list_file(folder), rows.encode(), durable=False)


def remembered(folder: SessionFolder) -> list[SharedLogin]:
    try:
        return [SharedLogin(**row) for row in json.loads(_list_file(folder).read_bytes())]
    except (OSError, TypeError, ValueError):
        return []


def make_stand_in(path: str, target: str) -> None:
    with open(path, "rb") as users:
        _replace(Path(target), _version(users))


class LoginKeeper:
    """Make one just before a sandboxed agent starts, and close it once the agent has ended."""

    def __init__(self, folder: SessionFolder) -> None:
        self._own_home = folder.sandbox / "home"
        self._logins = remembered(folder)
        # A descriptor is the only way to a mounted file once another has taken its name.
        self._mounted: dict[str, BinaryIO] = {}
        for login in self._logins:
            if login.target == login.path:
                with contextlib.suppress(OSError):
                    self._mounted[login.link] = _opened(login.path)
        self._is_closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="logins", daemon=True)
        if self._logins:
            self._thread.start()

    def close(self) -> None:
        self._is_closed.set()
        if self._logins:
            self._thread.join()
        for _ in range(2):  # The first look saves a renewal, and the second puts the link back.
            self._look()
        for file in self._mounted.values():
            file.close()
        self._logins = []

    def _watch(self) -> None:
        while not self._is_closed.wait(_LOOK_EVERY_S):
            self._look()

    def _look(self) -> None:
        for login in self._logins:
            # If the user has logged out, there is no file, and the sandbox must not make one.
            with contextlib.suppress(OSError), _opened(login.path) as users:
                self._keep_in_step(login, users)

    def _keep_in_step(self, login: SharedLogin, users: BinaryIO) -> None:
        mounted, target = self._mounted.get(login.link), Path(login.target)
        outside, renamed = _version(users), _untrusted_version(self._own_home, login.link)
        inside = _version(mounted) if mounted else _untrusted_version(target.parent, target.name)
        newest = max(filter(None, (outside, inside, renamed)), key=lambda each: each.changed_ns)
        data = newest.data if newest is outside else _accepted(login, outside.data, newest.data)
        if not data:
            return
        # The sandbox sets its own times. One in the future would beat the user's later renewals.
        newest = _Version(data, min(newest.changed_ns, time.time_ns()))
        if data != outside.data:
            _overwrite(users, newest)
            log("login_renewed")
        elif renamed is not None:  # This waits for a quiet look, as an agent may write twice.
            untrusted_files.link(self._own_home, login.link, login.target)
        if inside is not None and data != inside.data:
            if mounted:
                _overwrite(mounted, newest)
            else:
                _replace(target, newest)


def _accepted(login: SharedLogin, old: bytes, new: bytes) -> bytes | None:
    """Returns what may be taken from the sandbox, or None if its file is still being written."""
    if new == old:
        return old
    before, after = (loose_json(data.decode(errors="replace")) for data in (old, new))
    if not new or len(new) > LOGIN_BYTES_MAX or (before is not None and after is None):
        return None
    if not login.renewable:
        return new
    renewed = {}
    for name, entry in (before or {}).items():
        offered = fields.mapping(fields.mapping(after).get(name))
        tokens = {
            key: offered[key]
            for key, value in fields.mapping(entry).items()
            if key in login.renewable and type(offered.get(key)) is type(value) and key in offered
        }
        renewed[name] = entry | tokens if tokens else entry
    return old if renewed == (before or {}) else json.dumps(renewed, indent=2).encode()


def _opened(path: str) -> BinaryIO:
    return open(os.open(path, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK), "r+b", buffering=0)


def _version(file: BinaryIO) -> _Version:
    changed_ns = os.fstat(file.fileno()).st_mtime_ns
    return _Version(os.pread(file.fileno(), LOGIN_BYTES_MAX + 1, 0), changed_ns)


def _untrusted_version(root: Path, path: str) -> _Version | None:
    with contextlib.suppress(OSError), untrusted_files.open_file(root, path) as file:
        return _version(file)
    return None


def _replace(stand_in: Path, version: _Version) -> None:
    untrusted_files.write(stand_in.parent, stand_in.name, version.data)
    os.utime(stand_in, ns=(version.changed_ns, version.changed_ns), follow_symlinks=False)


def _overwrite(file: BinaryIO, version: _Version) -> None:
    """Writes in place, for every mount to see. It keeps the time, so no copy looks newer."""
    os.pwrite(file.fileno(), version.data, 0)
    file.truncate(len(version.data))
    os.utime(file.fileno(), ns=(version.changed_ns, version.changed_ns))
    os.fsync(file.fileno())


def _list_file(folder: SessionFolder) -> Path:
    return folder.sandbox / "logins.json"
