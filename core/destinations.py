"""The hosts that a sandbox may connect to, as `[sandbox] hosts` in config.toml names them."""

import fnmatch
import ipaddress
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nucleic.core.addresses import joined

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
_AUTHORITY = re.compile(r"(?:\[([0-9A-Fa-f.]*:[0-9A-Fa-f:.]+)\]|([^:\[\]]+))(?::([0-9]{1,5}))?")
_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_NAME_CHARS_MAX = 253
_NUMBER = re.compile(r"0x[0-9a-f]*|[0-9]+")


@dataclass(frozen=True)
class Destination:
    host: str  # A name in lower-case ASCII with no final dot, or an address with no brackets.
    port: int

    @classmethod
    def parse(cls, authority: str, default_port: int | None = None) -> "Destination":
        """Reads HOST:PORT, and gives each host one spelling. Raises ValueError."""
        found = _AUTHORITY.fullmatch(authority)
        if found is None or not 0 < (port := int(found[3] or default_port or 0)) < 65536:
            raise ValueError("it is not a host and a port")
        return cls(normal_address(found[1]) if found[1] else _normal_host(found[2]), port)

    @property
    def is_address(self) -> bool:
        return ":" in self.host or self.host.rpartition(".")[2].isdecimal()

    @property
    def authority(self) -> str:
        return joined(self.host, self.port)

    @property
    def subject(self) -> str:
        """What one answer covers: a host with all its ports, or one port of this machine."""
        return self.authority if self.is_loopback else self.host

    @property
    def is_loopback(self) -> bool:
        return _is_loopback(self.host)

    @property
    def entry(self) -> str:
        """What to add to `[sandbox] hosts` to allow it."""
        if self.is_loopback:
            return self.authority
        host = f"[{self.host}]" if ":" in self.host else self.host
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

    def names(self, destination: Destination) -> bool:
        """Whether an entry gives this very host and port, as a pattern does not."""
        if destination.is_loopback:
            return self.allows(destination)
        return (destination.host, destination.port) in self._patterns


def refusal_text(
    destination: Destination, reason: str, entry: str, listed: Sequence[str] = ()
) -> str:
    """`listed` holds the present entries, which the new line must keep."""
    line = f"hosts = {json.dumps(list(dict.fromkeys([*listed, entry])))}"
    return (
        f"The sandbox refused a connection to {destination.subject}, because {reason}. "
        f"This line under [sandbox] in config.toml allows it: {line}"
    )


def normal_address(address: str) -> str:
    """Returns the address that a connection to this one really reaches. Raises ValueError."""
    parsed = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(parsed, ipaddress.IPv6Address) and parsed.ipv4_mapped is not None:
        parsed = parsed.ipv4_mapped
    if parsed.is_unspecified:
        return "127.0.0.1" if parsed.version == 4 else "::1"
    return str(parsed)


def check_entry(entry: str) -> str:
    if entry not in GROUPS:
        _parsed(entry)
    return entry


def _parsed(entry: str) -> tuple[str, int | None]:
    found = _ENTRY.fullmatch(entry.lower())
    try:
        if found is None or not 0 < int(found[3] or 1) < 65536:
            raise ValueError
        host = normal_address(found[1]) if found[1] else found[2].rstrip(".")
        host = host if found[1] or "*" in host else _normal_host(host)
    except ValueError:
        raise ValueError(
            f"{entry!r} should be a host with no scheme or path, such as example.org, "
            f"*.example.org or 127.0.0.1:5432, or one of the groups {', '.join(GROUPS)}"
        ) from None
    port = int(found[3]) if found[3] else None
    if port is None and _is_loopback(host):
        raise ValueError(f"{entry!r} is this machine, so it needs a port, such as {entry}:5432")
    return host, port


def _normal_host(host: str) -> str:
    if len(host) > _NAME_CHARS_MAX + 1:
        raise ValueError("it is too long")
    name = (host if host.isascii() else host.encode("idna").decode()).lower().removesuffix(".")
    if len(name) > _NAME_CHARS_MAX or not _NAME.fullmatch(name):
        raise ValueError("it is not a host's name")
    labels = name.split(".")
    return normal_address(_dotted(labels)) if _NUMBER.fullmatch(labels[-1]) else name


def _dotted(labels: list[str]) -> str:
    """Reads an IPv4 address as resolvers do, for which 127.1 and 0x7f000001 are 127.0.0.1."""
    if len(labels) > 4 or not all(map(_NUMBER.fullmatch, labels)):
        raise ValueError("it is neither a name nor an address")
    *first, last = (int(n, 16 if n.startswith("0x") else 8 if n[0] == "0" else 10) for n in labels)
    if last >= 256 ** (room := 4 - len(first)):
        raise ValueError("its last number is too large")
    return str(ipaddress.IPv4Address(bytes(first) + last.to_bytes(room)))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
