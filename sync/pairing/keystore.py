"""The files under `<home>/sync`: keys and small records, readable by the user alone."""

import contextlib
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from nucleic.core.errors import NucleicError
from nucleic.store.files import replace_file, sync_folder
from nucleic.store.home import Home
from nucleic.sync.transport.cipher import KEY_BYTES

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,31}"
HEX_KEY = rf"^[0-9a-f]{{{2 * KEY_BYTES}}}$"


class Stored(BaseModel, frozen=True):
    format: Literal[1] = 1


T = TypeVar("T", bound=Stored)


@contextlib.contextmanager
def explained(home: Home) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NucleicError(
            "home_unusable",
            f"Cannot use {error.filename or home.sync}: {error.strerror}.",
            "free some space there, or fix its permissions",
        ) from None


def folder(home: Home, name: str = "") -> Path:
    home.create()
    for path in (home.sync, home.sync / name):
        path.mkdir(0o700, exist_ok=True)
    return path


def key(home: Home, role: Literal["host", "device", "relay"]) -> bytes:
    """Returns a private key, which is made at first use.

    If two processes make it at once, both get the first one.
    """
    with explained(home):
        path = folder(home) / f"{role}.key"
        if not path.exists():
            draft = path.with_suffix(f".{os.urandom(4).hex()}")
            replace_file(draft, os.urandom(KEY_BYTES), durable=True)
            with contextlib.suppress(FileExistsError):
                os.link(draft, path)
            draft.unlink()
            sync_folder(path.parent)
        secret, quoted = path.read_bytes(), shlex.quote(str(path))
        if path.stat().st_mode & 0o077:
            message = f"The key {path} is not used, because other users can read it."
            raise NucleicError("key_exposed", message, f"chmod 600 {quoted}")
    if len(secret) != KEY_BYTES:
        raise NucleicError("damaged", f"{path} is not a key.", f"rm {quoted}, and pair again")
    return secret


def save(path: Path, record: Stored) -> None:
    replace_file(path, record.model_dump_json().encode(), durable=True)


def read(path: Path, shape: type[T]) -> T | None:
    try:
        return shape.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise NucleicError(
            "damaged",
            f"{path} is damaged, or was written by a later version of Nucleic.",
            f"upgrade Nucleic; or: rm {shlex.quote(str(path))}, and add it again",
        ) from None


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    sync_folder(path.parent)
