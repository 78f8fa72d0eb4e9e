"""Turns paths as people and programs spell them into a profile, by following their links."""

import os
import sys
from collections.abc import Iterable

from nucleic.processes.sandbox.profile import Access, Profile, is_within

# Neither /run nor /var is here, because the sockets of other programs are in them, and a
# read-only folder does not stop a connection to a socket.
SYSTEM_FOLDERS = (
    (
        "/usr",
        "/bin",
        "/sbin",
        "/lib",
        "/lib32",
        "/lib64",
        "/etc",
        "/opt",
        "/nix/store",
        "/sys/devices/system",
    )
    if sys.platform == "linux"
    else (
        *("/usr", "/bin", "/sbin", "/etc", "/opt", "/nix/store", "/System", "/Library"),
        *("/Applications", "/var/select", "/var/db/timezone", "/var/db/dyld"),
    )
)

_LINKS_MAX = 40


def profile_of(
    *,
    read: Iterable[str],
    write: Iterable[str],
    hidden: Iterable[str] = (),
    memory_mb: int | None = None,
) -> Profile:
    """Builds a profile. A path that is in several lists gets the least access.

    A path is left out if it is missing, or if it leads through a link that the sandbox could have
    written. Such a link could lead anywhere.
    """
    write = list(write)
    writable = [os.path.realpath(path) for path in write]
    paths: dict[str, Access] = {}
    links: dict[str, str] = {}
    lists: dict[Access, Iterable[str]] = {
        "write": write,
        "read": (*SYSTEM_FOLDERS, *read),
        "none": hidden,
    }
    for access, wanted in lists.items():
        for path in dict.fromkeys(wanted):
            real, followed = _follow(path)
            if real is not None and not any(is_within(link, writable) for link in followed):
                paths[real] = access
                links |= followed
    return Profile(_without_repeats(paths), links, memory_mb)


def _follow(path: str) -> tuple[str | None, dict[str, str]]:
    """Returns the real path, or None if there is none, and the links on the way to it."""
    real, left = "/", path.split("/")
    followed: dict[str, str] = {}
    for _ in range(_LINKS_MAX):
        while left and not os.path.islink(step := os.path.normpath(os.path.join(real, left[0]))):
            real, left = step, left[1:]
        if not left:
            return real if os.path.exists(real) else None, followed
        followed[step] = target = os.readlink(step)
        real, left = "/" if os.path.isabs(target) else real, [*target.split("/"), *left[1:]]
    return None, followed


def _without_repeats(paths: dict[str, Access]) -> dict[str, Access]:
    """Drops each path that has the access of the folder around it, as each one costs a mount.

    A writable folder always stays, since being listed is what keeps it from being replaced.
    """
    kept: dict[str, Access] = {}
    for path, access in Profile(paths).outermost_first():
        if access == "write" or Profile(kept).rule_for(path) != access:
            kept[path] = access
    return kept
