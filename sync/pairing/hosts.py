"""The hosts that a device knows."""

import re
from pathlib import Path

from pydantic import Field

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.store.home import Home
from nucleic.sync.pairing import keystore

LOCAL = "local"


class Known(keystore.Stored, frozen=True):
    """A saved host. It has either a key and WebSocket addresses, or one address for SSH."""

    addresses: list[str] = Field(min_length=1)
    key: str | None = Field(default=None, pattern=keystore.HEX_KEY)
    program: str | None = None  # For SSH: the shell words that start `nucleic` there.
    node: str | None = None  # For a node of the cluster: its id in Nomad.


def names(home: Home) -> list[str]:
    return sorted(path.stem for path in (home.sync / "hosts").glob("*.json"))


def load(home: Home, name: str) -> Known:
    with keystore.explained(home):
        known = keystore.read(_file(home, name), Known) if name in names(home) else None
    if known is None:
        raise unknown(home, name)
    return known


def check_new_name(home: Home, name: str) -> None:
    check_name(name, "A host's")
    if name.casefold() in (LOCAL, *map(str.casefold, names(home))):
        fix = "choose another name" + ("" if name == LOCAL else f", or: nucleic hosts rm {name}")
        raise NucleicError("name_in_use", f"The name {name} is taken.", fix, Exit.REFUSED)


def check_name(name: str, whose: str) -> None:
    if not re.fullmatch(keystore.NAME, name):
        raise NucleicError(
            "bad_name",
            f"{whose} name has 1 to 32 ASCII letters, digits, dots, dashes and underscores.",
            "give a name such as: work",
            Exit.USAGE,
        )


def save(home: Home, name: str, known: Known) -> None:
    with keystore.explained(home):
        keystore.save(keystore.folder(home, "hosts") / f"{name}.json", known)


def remove(home: Home, name: str) -> None:
    if name not in names(home):
        raise unknown(home, name)
    with keystore.explained(home):
        keystore.remove(_file(home, name))


def unknown(home: Home, name: str) -> NucleicError:
    others = ", ".join(names(home))
    fix = (
        f"give one of: {others}"
        if others
        else Advice("add one with: ", NextCommand("hosts", "add", "NAME", "CODE"))
    )
    return NucleicError("unknown_host", f"No host has the name {name[:80]!r}.", fix)


def _file(home: Home, name: str) -> Path:
    return home.sync / "hosts" / f"{name}.json"
