"""Marks a worktree as sandboxed, so that nothing is run in it unconfined by mistake.

The record lies beside the worktree, where the sandbox cannot reach it. Git and the launcher look
for it by the folder that they are to run in, so no caller has to remember to say so.
"""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

FOLDER_NAME = ".sandboxes"

# Git refuses to check out this path, so no repository can bring a record of its own making.
_FILE = ".git/sandbox.json"


@dataclass(frozen=True)
class Record:
    worktree: str
    repo: str  # The user's checkout.
    git_dir: str  # The real repository.
    branch: str
    # The real repository's folder for this worktree. A merge's scratch worktree has none.
    admin_dir: str | None
    session_id: str
    home: tuple[str, ...]  # Nucleic's home and its config file.
    object_stores: tuple[str, ...]  # Those that its own repository borrows from.

    @property
    def folder(self) -> Path:
        return folder_of(self.worktree)

    @property
    def repository(self) -> Path:
        """The git folder that the sandbox commits to. Nothing in it can be trusted."""
        return self.folder / "repository"

    @property
    def own_files(self) -> Path:
        """Nucleic's files for git commands, which the sandbox can at most read."""
        return self.folder / "nucleic"

    @property
    def global_git_config(self) -> Path:
        """Nucleic's own git commands use this, and not the one that the sandbox can change."""
        return self.own_files / "gitconfig"

    @property
    def file(self) -> Path:
        return self.folder / _FILE

    def encoded(self) -> bytes:
        return json.dumps(asdict(self)).encode()


def folder_of(worktree: str) -> Path:
    parent, name = os.path.split(worktree)
    return Path(parent, FOLDER_NAME, name)


def find(path: str) -> Record | None:
    """Returns the record of the sandboxed worktree, or git folder, that holds `path`."""
    for spelling in dict.fromkeys((os.path.abspath(path), os.path.realpath(path))):
        names = spelling.split("/")
        # The outermost record counts, because a sandbox can write one inside its own worktree.
        for depth in range(1, len(names)):
            parent = names[: depth - (names[depth - 1] == FOLDER_NAME)]
            folder = "/".join([*parent, FOLDER_NAME])
            # In a shared folder such as /tmp, another user could have made the record.
            if os.path.isfile(file := f"{folder}/{names[depth]}/{_FILE}") and _is_own(folder):
                fields = json.loads(Path(file).read_bytes())
                lists = {name: tuple(fields[name]) for name in ("home", "object_stores")}
                return Record(**fields | lists | {"worktree": "/".join([*parent, names[depth]])})
    return None


def _is_own(folder: str) -> bool:
    return os.lstat(folder).st_uid == os.getuid()
