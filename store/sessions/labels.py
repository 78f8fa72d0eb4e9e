"""Files sessions under labels, as an empty file for each session in a folder for each label.

It needs no lock, so a worker that hangs holds up no other.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from nucleic.store.home import SESSION_ID

_ATTEMPTS_MAX = 5


def add(root: Path, labels: Iterable[str], session_id: str) -> None:
    for label in labels:
        file = root / label / session_id
        for _ in range(_ATTEMPTS_MAX):  # Another session may delete the folder while it is empty.
            with contextlib.suppress(FileNotFoundError):
                file.touch(0o600)
                break
            _make_folder(file.parent)


def remove(root: Path, labels: Iterable[str], session_id: str) -> None:
    for label in labels:
        with contextlib.suppress(OSError):
            (root / label / session_id).unlink()
            (root / label).rmdir()


def sessions_with(root: Path, labels: Iterable[str]) -> set[str]:
    return {id for label in labels for id in names_in(root, label) if SESSION_ID.fullmatch(id)}


def names_in(root: Path, label: str) -> list[str]:
    try:
        return os.listdir(f"{root}/{label}")
    except FileNotFoundError:
        return []


def _make_folder(folder: Path) -> None:
    if not folder.parent.exists():
        _make_folder(folder.parent)
    with contextlib.suppress(FileExistsError):
        folder.mkdir(0o700)
