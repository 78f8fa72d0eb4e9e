"""Reads and writes the small files that commands keep in a session's folder, beside its worker."""

import json
import os
from pathlib import Path
from typing import Any

from nucleic.store.files import read_file, replace_file, sync_folder
from nucleic.store.home import SessionFolder
from nucleic.store.locks import Lock

_LOCK_WAIT_S = 1.0

FileVersion = tuple[int, int, int] | None


def path_of(folder: SessionFolder, name: str) -> Path:
    return Path(file_of(folder, name))


def file_of(folder: SessionFolder, name: str) -> str:
    return folder.file(f"review/{name}")


def made(folder: SessionFolder, name: str) -> Path:
    """Returns the same as `path_of`, once the folder for that file exists."""
    path = path_of(folder, name)
    path.parent.mkdir(0o700, exist_ok=True)
    return path


def locked(folder: SessionFolder, name: str) -> Lock:
    """Waits until no other command is changing the file `name`."""
    while (lock := Lock.acquire(made(folder, f"{name}.lock"), name, _LOCK_WAIT_S)) is None:
        continue
    return lock


def replace_json(folder: SessionFolder, path: Path, value: object, *, durable: bool) -> None:
    """Replaces a file at the top of the session's folder. The caller holds that file's lock.

    A worker that starts deletes the drafts that it finds there, so this one is made a level down.
    """
    draft = made(folder, path.name)
    replace_file(draft, json.dumps(value).encode(), durable=durable)
    os.replace(draft, path)
    if durable:
        sync_folder(folder.path)


def read_cache(path: str | Path) -> dict[str, Any]:
    """Returns the file's fields. One that is missing or broken has none."""
    try:
        fields = json.loads(read_file(path).decode())
    except (OSError, ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def version_of(path: str) -> FileVersion:
    """Returns a value that changes whenever the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
