"""On a device: which local repository each mirror is a copy of, and what was sent to it."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from nucleic.core import names
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.info import Session
from nucleic.operations.caller import Caller
from nucleic.store.home import SESSION_ID, Home
from nucleic.sync.pairing import keystore
from nucleic.sync.travel.messages import Mirror
from nucleic.worktrees.git import Git

_IN_MIRROR = re.compile(r"/mirrors/([0-9a-f]{32})/[^/]+/[^/]+$")


class Origin(keystore.Stored, frozen=True):
    """A repository of this machine whose code has been sent."""

    mirror: Mirror
    repo: str
    git_dir: str

    def git(self, caller: Caller) -> Git:
        if not os.path.isdir(self.git_dir):
            message = f"Its code came from {self.repo}, which is no longer there."
            raise NucleicError(
                "repository_missing", message, "move the repository back", Exit.HALTED
            )
        return Git.of_repository(self.git_dir, caller.env)


class _Notes(keystore.Stored, frozen=True):
    is_sandboxed: bool = False
    branch: str | None = None


@dataclass(frozen=True)
class Travelled:
    """A host's session whose code came from here."""

    home: Home
    origin: Origin
    session: Session

    @property
    def is_sandboxed(self) -> bool:
        """A host cannot talk a session out of the sandbox that it was started with."""
        return self.session.sandbox or self._notes.is_sandboxed

    @property
    def branch(self) -> str | None:
        """The local branch that its work was last fetched into."""
        return self._notes.branch

    def note(self, **changes: object) -> None:
        _save(self._file, self._notes.model_copy(update=changes))

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)

    @property
    def _file(self) -> Path:
        return self.home.remote / "travelled" / f"{self.session.id}.json"

    @property
    def _notes(self) -> _Notes:
        return keystore.read(self._file, _Notes) or _Notes()


def remember(caller: Caller, repo: str, git_dir: str) -> Origin:
    # The key tells a host nothing of the path, and no host can guess that of another repository.
    secret = keystore.key(caller.home, "device")
    key = hashlib.blake2b(os.fsencode(git_dir), key=secret, digest_size=16).hexdigest()
    file = _file(caller.home, key)
    known = keystore.read(file, Origin)
    mirror = (
        known.mirror
        if known
        else Mirror.model_validate(
            {
                "key": key,
                "name": names.slug(os.path.basename(repo)),
                "object_format": Git.of_repository(git_dir, caller.env).run(
                    "rev-parse", "--show-object-format"
                ),
            }
        )
    )
    origin = Origin(mirror=mirror, repo=repo, git_dir=git_dir)
    if origin != known:
        _save(file, origin)
    return origin


def with_key(home: Home, key: str) -> Origin | None:
    return keystore.read(_file(home, key), Origin)


def origin_of(home: Home, folder_on_host: str | None) -> Origin | None:
    found = _IN_MIRROR.search(folder_on_host or "")
    return with_key(home, found[1]) if found else None


def travelled(home: Home, session: Session) -> Travelled | None:
    """Returns None for a session in one of the host's own repositories."""
    if (origin := origin_of(home, session.repo)) is None:
        return None
    # The id names refs here, so it must not be that of one of this machine's own sessions.
    if not SESSION_ID.fullmatch(session.id) or home.session(session.id).path.exists():
        message = (
            "The host's answer was refused, because it gave the session an id that is not its own."
        )
        raise NucleicError("bad_answer", message, "do not trust that host", Exit.REFUSED)
    return Travelled(home, origin, session)


def _file(home: Home, key: str) -> Path:
    return home.remote / "origins" / f"{os.path.basename(key)}.json"


def _save(file: Path, record: keystore.Stored) -> None:
    for folder in (file.parent.parent, file.parent):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    keystore.save(file, record)
