"""Chooses where worktrees are made, so that their paths have no space.

A space breaks node-gyp and many Makefiles, and on macOS the home is in "Application Support". Such
a home keeps its worktrees in `~/.nucleic-work/<key>`. A link in the home records that folder,
because the service and a shell may not have the same HOME.
"""

import contextlib
import os
from pathlib import Path

from nucleic.store.home import Home
from nucleic.store.runtime import home_key

_FOLDER_NAME = ".nucleic-work"


def work_root(home: Home) -> Path:
    """Returns the folder that holds the worktrees, and creates it if it is missing.

    It is the home itself unless a better place is needed and available.
    """
    if not has_space(home.root) or home.worktrees.is_symlink():  # Such a link is the user's choice.
        return home.root
    link, key = home.work_link, home_key(home)
    try:
        if link.is_symlink() and link.readlink().name != key:
            link.unlink(missing_ok=True)  # A copy of a home must not share the original's folder.
        if not link.is_symlink():
            wanted = (Path.home() / _FOLDER_NAME / key).resolve()
            if has_space(wanted):
                return home.root
            _make(wanted)
            with contextlib.suppress(FileExistsError):
                link.symlink_to(wanted)
        _make(link.readlink())
        return link.readlink()
    except (OSError, RuntimeError):  # The user has no home folder, or cannot write to it.
        return home.root


def has_space(path: str | os.PathLike[str]) -> bool:
    return any(character.isspace() for character in os.fspath(path))


def _make(folder: Path) -> None:
    folder.parent.mkdir(0o700, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
