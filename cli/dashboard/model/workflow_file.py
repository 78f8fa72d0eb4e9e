"""Reads and writes a workflow file on this machine, whichever host is to run it."""

import os
from dataclasses import dataclass
from pathlib import Path

from nucleic.api import Client, NucleicError
from nucleic.cli.typed_paths import paths_in
from nucleic.store.config.toml_files import read_text
from nucleic.sync.device.client import RemoteClient


@dataclass(frozen=True)
class WorkflowFile:
    path: Path
    name: str  # What the host calls it. Another machine must not look for this one's path.
    text: str


def read_workflow_file(client: Client, typed: str) -> WorkflowFile:
    found = [] if os.path.isfile(typed) else paths_in(typed)
    path = _absolute(found[0] if len(found) == 1 else typed)
    if not path.is_file():
        raise NucleicError("bad_path", f"There is no file {path}.", "type a workflow file's path")
    name = path.name if isinstance(client, RemoteClient) else str(path)
    return WorkflowFile(path, name, read_text(path))


def free_path(typed: str) -> Path:
    """Refuses a place where a draft could not be saved, before an agent is paid to write it."""
    path = _absolute(typed)
    if os.path.lexists(path):
        raise NucleicError("bad_path", f"{path} exists already.", "type another name")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise NucleicError("bad_path", f"{path} cannot be written.", "type another folder")
    return path


def save_new(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        message = f"The draft could not be saved as {path}: {error.strerror}."
        raise NucleicError("bad_path", message, "find it with Restore, in the menu") from None


def _absolute(typed: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(typed)))
