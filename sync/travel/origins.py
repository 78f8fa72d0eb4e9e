"""On a device: which local repository each mirror is a copy of."""

import hashlib
import os
import re
from pathlib import Path

from pydantic import ValidationError

from nucleic.core import names
from nucleic.core.errors import Exit, NucleicError
from nucleic.operations.caller import Caller
from nucleic.store.home import Home
from nucleic.store.locks import exclusively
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

    def at_checkout(self, caller: Caller, repo: str) -> "Origin":
        """A repository may have several checkouts. If that one is gone, the main one stands in."""
        if not os.path.isdir(repo) and os.path.isdir(self.git_dir):
            listed = self.git(caller).run("worktree", "list", "--porcelain", "-z")
            repo = listed.partition("\0")[0].removeprefix("worktree ")
        return self.model_copy(update={"repo": repo})


def remember(caller: Caller, repo: str, git_dir: str) -> Origin:
    kind = Git.of_repository(git_dir, caller.env).run("rev-parse", "--show-object-format")
    # The key tells a host nothing of the path, and no host can guess that of another repository.
    secret, named = keystore.key(caller.home, "device"), os.fsencode(f"{kind}:{git_dir}")
    key = hashlib.blake2b(named, key=secret, digest_size=16).hexdigest()
    file = _file(caller.home, key)
    # Two first commands in different checkouts must not give the mirror two names.
    with keystore.explained(caller.home), exclusively(caller.home.remote / "locks" / key):
        if (known := keystore.read(file, Origin)) is None:
            known = Origin(mirror=_mirror(key, repo, kind), repo=repo, git_dir=git_dir)
            save(file, known)
    return known.model_copy(update={"repo": repo})


def _mirror(key: str, repo: str, object_format: str) -> Mirror:
    fields = {"key": key, "object_format": object_format}
    try:
        return Mirror.model_validate(fields | {"name": names.slug(os.path.basename(repo))})
    except ValidationError:
        return Mirror.model_validate(fields | {"name": "repository"})


def origin_of(home: Home, folder_on_host: str | None) -> Origin | None:
    found = _IN_MIRROR.search(folder_on_host or "")
    return keystore.read(_file(home, found[1]), Origin) if found else None


def _file(home: Home, key: str) -> Path:
    return home.remote / "origins" / f"{key}.json"


def save(file: Path, record: keystore.Stored) -> None:
    for folder in (file.parent.parent, file.parent):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    keystore.save(file, record)
