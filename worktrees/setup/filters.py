"""Provides what git-crypt and Git LFS need in order to work in a session's worktree."""

import os
from collections.abc import Iterable
from pathlib import Path

from nucleic.store import untrusted_files
from nucleic.worktrees.git import Git, nul_list

_KEYS = "git-crypt"
_CIPHERTEXT = b"\0GITCRYPT"


def share_keys(git_dirs: Iterable[Path], admin_dir: Path) -> None:
    """Links git-crypt's keys into the worktree's own git folder, where git-crypt looks.

    With a link and not a copy, `git-crypt lock` takes the keys from the sessions too.
    """
    link = admin_dir / _KEYS
    keys = next((folder / _KEYS for folder in git_dirs if (folder / _KEYS).is_dir()), None)
    if keys is not None and not os.path.lexists(link):
        link.symlink_to(os.path.relpath(keys.resolve(), admin_dir.resolve()))


def uses_git_crypt(admin_dir: Path) -> bool:
    return os.path.lexists(admin_dir / _KEYS)


def filters_of(git: Git, paths: Iterable[str]) -> dict[str, str]:
    """Returns the `filter` attribute of each path."""
    fields = git.run("check-attr", "-z", "--stdin", "filter", stdin=nul_list(paths)).split("\0")
    return dict(zip(fields[:-1:3], fields[2::3], strict=True))


def stored_in_clear(git: Git, paths: Iterable[str]) -> list[str]:
    """Lists the secret files that git would not encrypt, because the repository has been locked."""
    filters = {
        path: name for path, name in filters_of(git, paths).items() if name.startswith(_KEYS)
    }
    locked = {
        name for name in set(filters.values()) if not git.query("config", f"filter.{name}.clean")
    }
    return [
        path
        for path, name in filters.items()
        if name in locked
        and untrusted_files.read(Path(git.cwd), path, len(_CIPHERTEXT)) != _CIPHERTEXT
    ]
