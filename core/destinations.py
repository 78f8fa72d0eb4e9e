"""The hosts that a sandbox may connect to, as `[sandbox] hosts` in config.toml names them."""

import fnmatch
import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass

GROUPS = {
    "pypi": ("pypi.org", "files.pythonhosted.org"),
    "npm": ("registry.npmjs.org", "registry.yarnpkg.com"),
    "cargo": ("crates.io", "index.crates.io", "static.crates.io"),
    "go": ("proxy.golang.org", "sum.golang.org"),
    "maven": ("repo.maven.apache.org", "repo1.maven.org"),
    "rubygems": ("rubygems.org", "index.rubygems.org"),
    "github": ("github.com", "*.github.com", "*.githubusercontent.com"),
}

_ENTRY = re.compile(r"(?:\[([0-9a-f:.]+)\]|((?:\*\.)?[a-z0-9_.-]+|\*))(?::([0-9]{1,5}))?")


@dataclass(frozen=True)
class Destination:
    host: str  # A name in lower-case ASCII with no final dot, or an address with no brackets.
    port: int

    @property
    def is_loopback(self) -> bool:
        return _is_loopback(self.host)

    @property
    def entry(self) -> str:
        """What to add to `[sandbox] hosts` to allow it."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        if self.is_loopback:
            return f"{host}:{self.port}"
        return next((group for group, hosts in GROUPS.items() if host in hosts), host)


class HostList:
    def __init__(self, entries: Iterable[str]) -> None:
        self._patterns = [_parsed(each) for e in entries for each in GROUPS.get(e, (e,))]

    @property
    def loopback_ports(self) -> tuple[int, ...]:
        ports = (port for host, port in self._patterns if port and _is_loopback(host))
        return tuple(dict.fromkeys(ports))

    def allows(self, destination: Destination) -> bool:
        """A service of this machine is allowed only by its own port, never by a pattern."""
        if destination.is_loopback:
            return destination.port in self.loopback_ports
        return any(
            fnmatch.fnmatchcase(destination.host, host) and port in (None, destination.port)
            for host, port in self._patterns
        )


def check_entry(entry: str) -> str:
    if entry not in GROUPS:
        _parsed(entry)
    return entry


def _parsed(entry: str) -> tuple[str, int | None]:
    found = _ENTRY.fullmatch(entry.lower())
    if found is None or not 0 < int(found[3] or 1) < 65536:
        raise ValueError(
            f"{entry!r} should be a host with no scheme or path, such as example.org, "
            f"*.example.org or 127.0.0.1:5432, or one of the groups {', '.join(GROUPS)}"
        )
    host, port = (found[1] or found[2]).rstrip("."), int(found[3]) if found[3] else None
    if port is None and _is_loopback(host):
        raise ValueError(f"{entry!r} is this machine, so it needs a port, such as {entry}:5432")
    return host, port


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
