"""Sets `listen` in config.toml for `pair --listen`, and keeps the rest of that file as it is."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit

from nucleic.core.addresses import check_fixed_address
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.text.decoding import decode_text
from nucleic.operations.caller import Caller
from nucleic.store.config.toml_files import parse_toml, read_bytes
from nucleic.store.config.user_config import Config
from nucleic.store.files import replace_file

_EVERY_NETWORK = "0.0.0.0"
_PORT = 7420


@contextlib.contextmanager
def turned_on(caller: Caller, address: str | None) -> Iterator[None]:
    """Listens at `address`, else where it does already, else on every network.

    If the block fails, as when the port is in use, the file is put back as it was.
    """
    path = caller.home.config_file.resolve()  # It may be a link into someone's dotfiles.
    before = read_bytes(path)
    present = parse_toml(path, before, Config).sync.listen
    wanted = (present or f"{_EVERY_NETWORK}:{_PORT}") if address is None else _completed(address)
    if wanted == present:
        yield
        return
    _write(path, _with_listen(before, wanted))
    try:
        yield
    except NucleicError:
        _write(path, before)
        raise
    caller.notify(
        f"Nucleic listens on {wanted} from now on. To end that, remove listen under [sync] in "
        f"{caller.home.config_file}."
    )


def _completed(address: str) -> str:
    """A host or a port alone gets the usual other half."""
    has_port = ":" in address.rpartition("]")[2]
    whole = address if has_port else f"{address}:{_PORT}"
    try:
        return check_fixed_address(f"{_EVERY_NETWORK}:{address}" if address.isdecimal() else whole)
    except ValueError as error:
        raise NucleicError(
            "bad_address",
            f"Nothing was changed, because {address[:100]!r} cannot be listened on: {error}.",
            Advice(NextCommand("pair", "--listen")),
            Exit.USAGE,
        ) from None


def _with_listen(data: bytes, address: str) -> bytes:
    document = tomlkit.parse(decode_text(data) if data else "")
    if "sync" not in document:
        document["sync"] = tomlkit.table()
    table: Any = document["sync"]
    table["listen"] = address
    text = tomlkit.dumps(document)
    return (text.replace("\n", "\r\n") if b"\r\n" in data else text).encode()


def _write(path: Path, data: bytes) -> None:
    parse_toml(path, data, Config)
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        replace_file(path, data, durable=True)
    except OSError as error:
        raise NucleicError(
            "write_failed",
            f"{path} cannot be written: {error.strerror}.",
            "correct its permissions, or set listen under [sync] there yourself",
        ) from None
