"""Works out from a failed command's output what the sandbox kept from it.

Neither system tells a sandbox's owner of a denial, and a hidden file looks like a missing one. So
this looks for the usual error messages, and checks what they name against the profile.
"""

import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from nucleic.processes.sandbox.profile import Profile, is_within

_CHARS_READ = 16_000
_PATHS_TRIED_MAX = 50
_NOT_WRITTEN = re.compile(r"(?i)read-only file system|EROFS|operation not permitted|EPERM")
_NOT_FOUND = re.compile(r"(?i)no such file|ENOENT|not found|does not exist|nonexistent")
_NOT_CONNECTED = re.compile(r"(?i)connection refused|ECONNREFUSED|(failed to|could.?n.t) connect")
_NOT_SET = re.compile(r"(?i)not set|unset|unbound|missing|required|undefined|KeyError")
_GIT_SETTINGS = re.compile(r"could not (write|lock) config file")
_PATH = re.compile(r"""(?<![\w./-])~?/[^\s'"`:,;()<>|\0]+""")
_LOOPBACK_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|::1)\W.{0,20}?\b(\d{2,5})\b")


@dataclass(frozen=True)
class Surroundings:
    profile: Profile
    own_home: str
    users_home: str
    closed: Sequence[str]  # No setting opens these folders.
    withheld: Collection[str]  # The names of the variables that stayed outside.
    is_closed_port: Callable[[int], bool]  # Whether a server that the sandbox cannot reach has it.


def explanations(call: str, output: str, around: Surroundings) -> list[str]:
    """`call` is the command or path that the agent gave, which some errors do not repeat."""
    found: list[str] = []
    for line in output[-_CHARS_READ:].splitlines():
        if _GIT_SETTINGS.search(line):
            found.append(
                "The sandbox kept git's settings from being changed. No setting allows it."
            )
        elif _NOT_WRITTEN.search(line) or _NOT_FOUND.search(line):
            paths = _PATH.findall(line) or _PATH.findall(call[:_CHARS_READ])
            is_write = _NOT_WRITTEN.search(line) is not None
            found += _about_paths(paths[:_PATHS_TRIED_MAX], is_write, around)
        if _NOT_CONNECTED.search(line):
            ports = (int(port) for port in _LOOPBACK_PORT.findall(line))
            for entry in (
                f"127.0.0.1:{p}" for p in ports if p < 65536 and around.is_closed_port(p)
            ):
                found.append(_allowing(f"a connection to {entry}", "hosts", entry))
        if _NOT_SET.search(line):
            names = (word for word in re.findall(r"\w{4,}", line) if word in around.withheld)
            found += (_allowing(f"the variable {name}", "env", name) for name in names)
    return list(dict.fromkeys(found))


def _about_paths(paths: Sequence[str], is_write: bool, around: Surroundings) -> Iterator[str]:
    for given in paths:
        path = os.path.normpath(given.rstrip("."))
        for home in ("~", around.own_home):
            path = around.users_home + path[len(home) :] if is_within(path, [home]) else path
        real = os.path.realpath(path)
        access, exists = around.profile.access_to(real), os.path.exists(real)
        if access == "write" or is_within(real, ("/proc", "/dev")):
            continue
        # On macOS a refused read has the same message as a refused write.
        key = "write" if is_write and (access == "read" or not exists) else "read"
        if key == "read" and (access == "read" or not exists):
            continue
        wanted = path if exists else os.path.dirname(path)
        is_in_home = is_within(wanted, [around.users_home]) and wanted != around.users_home
        shown = f"~{wanted[len(around.users_home) :]}" if is_in_home else wanted
        what = f"a {key} of {shown}" if key == "read" else f"a write to {shown}"
        if is_within(real, around.closed) or is_within(around.users_home, [wanted]):
            yield f"The sandbox blocked {what}. It is not safe to open that to an agent."
        else:
            yield _allowing(what, key, shown)


def _allowing(what: str, key: str, value: str) -> str:
    return (
        f"The sandbox blocked {what}. To allow it from the next turn, add this under "
        f"[sandbox] in config.toml: {key} = [{json.dumps(value, ensure_ascii=False)}]"
    )
