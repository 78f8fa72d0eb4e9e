"""What an agent needs in a sandbox, as a value. `workers/runtime/agent_needs.py` provides it.

A sandbox has a home of its own, in which the agent keeps its conversations. A path that is called
`inside` here is relative to that home.
"""

import json
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit

from nucleic.adapters import fields
from nucleic.core.destinations import Destination, check_entry
from nucleic.core.model import Json

_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*[\]}])")
_SECRET_NAME = re.compile(r"KEY|TOKEN(?!S)|SECRET|PASSW|PASSPHRASE|AUTH|CREDENTIAL|COOKIE")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class UserSetUp(Protocol):
    @property
    def env(self) -> Mapping[str, str]:
        """The agent's environment outside the sandbox. It has HOME."""

    @property
    def is_macos(self) -> bool: ...

    def text(self, path: str) -> str:
        """Reads a file of the user's. One that is missing, or in the repository, reads as empty."""


class Shared(NamedTuple):
    """The entries of the user's `folder` that match a pattern appear in the folder `inside`."""

    folder: str
    inside: str
    patterns: Sequence[str]
    is_writable: bool = False


class Login(NamedTuple):
    """A file that the agent rewrites when it renews its tokens. That must reach the user's file."""

    path: str
    inside: str
    # The agent gets a stand-in for the file, in a folder that it can write in.
    has_stand_in: bool = False
    # If any are named, only these members of the stand-in count, as others could run commands.
    renewable: Sequence[str] = ()


@dataclass(frozen=True)
class Needs:
    variables: Sequence[str] = ()  # The names of those that are let in.
    env: Mapping[str, str] = field(default_factory=dict, repr=False)  # These are set inside.
    hosts: Sequence[str] = ()
    unneeded_hosts: Sequence[str] = ()  # These are refused without a request.
    read: Sequence[str] = ()
    shared: Sequence[Shared] = ()
    logins: Sequence[Login] = ()
    # The text of files inside that stand for the user's. Each launch writes them afresh.
    copies: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Folders inside that are empty and read-only, unless `shared` provides them.
    closed_folders: Sequence[str] = ()

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(
            variables=[*self.variables, *other.variables],
            env={**self.env, **other.env},
            hosts=[*self.hosts, *other.hosts],
            unneeded_hosts=[*self.unneeded_hosts, *other.unneeded_hosts],
            read=[*self.read, *other.read],
            shared=[*self.shared, *other.shared],
            logins=[*self.logins, *other.logins],
            copies={**self.copies, **other.copies},
            closed_folders=[*self.closed_folders, *other.closed_folders],
        )


def settings_among(env: Mapping[str, str], pattern: str) -> list[str]:
    """Lists the variables that match, without those whose names suggest a secret."""
    return [name for name in env if re.fullmatch(pattern, name) and not _SECRET_NAME.search(name)]


def moved(env: Mapping[str, str], own_home: str | None, **inside: str) -> dict[str, str]:
    """Points each of these variables that the user has set to its place in the sandbox's home."""
    places = {name: posixpath.join(own_home or "", path) for name, path in inside.items()}
    return {name: posixpath.normpath(path) for name, path in places.items() if name in env}


def hosts_of(urls: Iterable[object]) -> list[str]:
    """Turns base URLs into entries like those of `[sandbox] hosts`. It skips what is no URL."""
    found = []
    for url in filter(None, map(fields.text, urls)):
        try:
            parts = urlsplit(url.strip())
            host, port = parts.hostname or "", parts.port or _DEFAULT_PORTS[parts.scheme]
            if Destination(host, port).is_loopback:
                host = "127.0.0.1"
            if "*" not in host:
                found.append(check_entry(f"[{host}]:{port}" if ":" in host else f"{host}:{port}"))
        except (KeyError, ValueError):
            continue
    return found


def is_on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def loose_json(text: str) -> Json | None:
    """Parses an object that may have comments and trailing commas. Anything else gives None."""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        try:
            parsed = json.loads(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))
        except (ValueError, RecursionError):
            return None
    return parsed if isinstance(parsed, dict) else None
